// Command sqltx shows the three ways to tell the cache of a database/sql
// transaction, on SQLite.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

//go:generate go tool rediskitgen

// Stock counts items.
type Stock interface {
	//redis:cache local=1m
	Count(ctx context.Context, item string) (int, error)

	//redis:cache mode=writethrough set=Count(item) value=n
	Set(ctx context.Context, item string, n int) error

	//redis:evict Count(item)
	SetOn(ctx context.Context, db DB, item string, n int) error

	//redis:tx
	InTx(ctx context.Context, do func(Stock) error) error
}

func main() {
	if err := run(context.Background(), os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, options ...rediskit.Option) (err error) {
	dir, err := os.MkdirTemp("", "sqltx")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := open(filepath.Join(dir, "stock.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	kit, stop, err := embedded.Open(url, "stock", options...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	stock, err := NewRedisStock(kit, store{db, db})
	if err != nil {
		return err
	}
	return errors.Join(withCallback(ctx, stock), withBoundStore(ctx, stock, db), withArgument(ctx, stock, db))
}

func show(ctx context.Context, when string, stock Stock, item string) {
	n, err := stock.Count(ctx, item)
	fmt.Println(item, when, n, err)
}

// withCallback lets the method marked //redis:tx run the transaction, which rolls back.
func withCallback(ctx context.Context, stock *RedisStock) error {
	show(ctx, "before:", stock, "cups")
	errChangedMind := errors.New("changed my mind")
	err := stock.InTx(ctx, func(tx Stock) error {
		if err := tx.Set(ctx, "cups", 5); err != nil {
			return err
		}
		show(ctx, "inside:", tx, "cups")
		show(ctx, "outside:", stock, "cups")
		return errChangedMind
	})
	if !errors.Is(err, errChangedMind) {
		return err
	}
	show(ctx, "after the rollback:", stock, "cups")
	return nil
}

// withBoundStore runs its own transaction, and wraps a store that is bound to it.
func withBoundStore(ctx context.Context, stock *RedisStock, db *sql.DB) error {
	defer show(ctx, "after the commit:", stock, "pots")
	show(ctx, "before:", stock, "pots")
	return rediskit.Transaction(ctx, func(txCtx context.Context) error {
		return transact(txCtx, db, func(tx *sql.Tx) error {
			defer show(ctx, "outside:", stock, "pots")
			return stock.With(store{db, tx}).Set(txCtx, "pots", 6)
		})
	})
}

// withArgument passes the transaction. The kit cannot see its end, so the entry
// stays uncached for 30 s.
func withArgument(ctx context.Context, stock *RedisStock, db *sql.DB) error {
	defer show(ctx, "after the commit:", stock, "lids")
	show(ctx, "before:", stock, "lids")
	return transact(ctx, db, func(tx *sql.Tx) error {
		defer show(ctx, "outside:", stock, "lids")
		return stock.SetOn(ctx, tx, "lids", 7)
	})
}
