package main

import (
	"context"
	"database/sql"
	"errors"

	_ "modernc.org/sqlite"
)

const schema = `
PRAGMA journal_mode = WAL;
CREATE TABLE items (name TEXT PRIMARY KEY, stock INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, item TEXT, quantity INTEGER, version INTEGER DEFAULT 1);
INSERT INTO items VALUES ('kettle', 10);`

// openDatabase lets a writer wait for another process's transaction.
func openDatabase(path string) (*sql.DB, error) {
	return sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)&_txlock=immediate")
}

func createDatabase(path string) error {
	db, err := openDatabase(path)
	if err != nil {
		return err
	}
	_, err = db.Exec(schema)
	return errors.Join(err, db.Close())
}

// sqlStore implements Store, and knows nothing of Redis.
type sqlStore struct {
	pool *sql.DB
	db   interface { // the pool or a transaction
		QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	}
}

func (s sqlStore) Item(ctx context.Context, name string) (Item, error) {
	item := Item{Name: name}
	err := s.db.QueryRowContext(ctx, "SELECT stock FROM items WHERE name = ?", name).Scan(&item.Stock)
	if errors.Is(err, sql.ErrNoRows) {
		return Item{}, ErrNoItem
	}
	return item, err
}

func (s sqlStore) TakeStock(ctx context.Context, name string, quantity int) error {
	const query = "UPDATE items SET stock = stock - ?2 WHERE name = ?1 AND stock >= ?2 RETURNING stock"
	err := s.db.QueryRowContext(ctx, query, name, quantity).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return ErrSoldOut
	}
	return err
}

func (s sqlStore) AddOrder(ctx context.Context, user, item string, quantity int) (Order, error) {
	const query = "INSERT INTO orders (customer, item, quantity) VALUES (?, ?, ?) RETURNING id, version"
	order := Order{User: user, Item: item, Quantity: quantity}
	err := s.db.QueryRowContext(ctx, query, user, item, quantity).Scan(&order.ID, &order.Version)
	return order, err
}

func (s sqlStore) InTx(ctx context.Context, do func(context.Context, Store) error) error {
	tx, err := s.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if err := do(ctx, sqlStore{s.pool, tx}); err != nil {
		return err
	}
	return tx.Commit()
}
