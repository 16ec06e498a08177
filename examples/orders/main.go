// Command orders writes orders to a database and answers queries from Redis.
//
// By itself it shows dual write, on a database in memory. With DATABASE_URL set
// to a postgres:// or mysql:// URL it creates the table example_orders there, also
// shows change capture, and drops the table again. It uses the Redis at
// REDIS_URL, or an embedded one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func main() {
	if err := run(os.Stdout, os.Getenv("DATABASE_URL")); err != nil {
		log.Fatal(err)
	}
}

const ada = 7 // a user

type shop struct {
	out    io.Writer
	db     *RedisDatabase
	orders *RedisOrder
}

func run(out io.Writer, databaseURL string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// Each run starts its versions from 1, so it needs a namespace of its own.
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), fmt.Sprint("orders-", time.Now().UnixMilli()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()
	s := &shop{out: out}
	if s.orders, err = NewRedisOrder(kit); err != nil {
		return err
	}
	if databaseURL == "" {
		return s.dualWrite(ctx, kit, memory{})
	}

	table, err := createTable(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.drop(context.WithoutCancel(ctx), s.orders.Table())) }()
	if err := s.dualWrite(ctx, kit, table); err != nil {
		return err
	}
	return s.capture(ctx, table)
}

func (s *shop) dualWrite(ctx context.Context, kit *rediskit.Kit, database Database) (err error) {
	if s.db, err = NewRedisDatabase(kit, database); err != nil {
		return err
	}
	kettle, teapot, cups := Order{1, ada, "new", 3000, 0}, Order{2, ada, "new", 1500, 0}, Order{3, ada, "new", 800, 0}
	if err := errors.Join(s.db.Save(ctx, &kettle), s.db.Save(ctx, &teapot), s.db.Save(ctx, &cups), s.show(ctx, "three orders")); err != nil {
		return err
	}

	late := []Order{kettle, teapot}
	kettle.Status = "paid"
	if err := errors.Join(s.db.Save(ctx, &kettle), s.db.Cancel(ctx, teapot), s.show(ctx, "one is paid, one cancelled")); err != nil {
		return err
	}
	return errors.Join(s.orders.ApplyMany(ctx, late), s.show(ctx, "their old versions arrive late, and lose"))
}

func (s *shop) capture(ctx context.Context, table *table) error {
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	defer func() { cancel(nil); <-stopped }()
	go func() {
		defer close(stopped)
		cancel(s.orders.Capture(ctx, readmodel.Capture[Order]{
			Source: table.source,
			Evict:  func(ctx context.Context, o Order) error { return s.db.EvictSpent(ctx, o.UserID) },
		}))
	}()
	if s.orders.WaitReady(ctx) != nil {
		return context.Cause(ctx)
	}
	if err := s.show(ctx, "change capture has taken its snapshot"); err != nil {
		return err
	}

	if err := table.exec(ctx, "UPDATE example_orders SET status = 'refunded', cents = 0 WHERE id = 1"); err != nil {
		return err
	}
	for o := (Order{}); o.Status != "refunded"; time.Sleep(10 * time.Millisecond) {
		if o, _ = s.orders.Get(ctx, 1); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return s.show(ctx, "plain SQL refunds an order, and the cached sum follows")
}

// show lists Ada's orders from the read model, two to a page.
func (s *shop) show(ctx context.Context, title string) error {
	fmt.Fprintf(s.out, "%s:\n", title)
	for page := (readmodel.Page{Limit: 2}); ; {
		orders, next, err := s.orders.ByUserID(ctx, ada, page)
		if err != nil {
			return err
		}
		for _, o := range orders {
			fmt.Fprintf(s.out, "  #%d %s, %d cents\n", o.ID, o.Status, o.Cents)
		}
		if page.After = next; next == "" {
			break
		}
	}
	spent, err := s.db.Spent(ctx, ada)
	fmt.Fprintf(s.out, "  spent %d\n", spent)
	return err
}
