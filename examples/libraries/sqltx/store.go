package main

import (
	"context"
	"database/sql"
	"errors"
)

// DB is a *sql.DB or a *sql.Tx.
type DB interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// open uses a write-ahead log, so that readers go on while a transaction is open.
func open(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec("PRAGMA journal_mode = WAL; CREATE TABLE stock (item TEXT PRIMARY KEY, n INTEGER)"); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// store implements Stock, and knows nothing of the cache.
type store struct {
	pool *sql.DB
	db   DB
}

func (s store) Count(ctx context.Context, item string) (n int, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT COALESCE(SUM(n), 0) FROM stock WHERE item = ?", item).Scan(&n)
	return n, err
}

func (s store) Set(ctx context.Context, item string, n int) error { return s.SetOn(ctx, s.db, item, n) }

func (store) SetOn(ctx context.Context, db DB, item string, n int) error {
	_, err := db.ExecContext(ctx, "REPLACE INTO stock VALUES (?, ?)", item, n)
	return err
}

func (s store) InTx(ctx context.Context, do func(Stock) error) error {
	return transact(ctx, s.pool, func(tx *sql.Tx) error { return do(store{s.pool, tx}) })
}

func transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}
