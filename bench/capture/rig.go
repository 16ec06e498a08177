package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/capturetest"
	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Order is a row of the table.
//
//redis:readmodel version=Version index=UserID,Status table=orders
type Order struct {
	ID      int64
	UserID  int64
	Status  string
	Note    *string
	Version int64
}

const patience = 15 * time.Minute

// rig is a table, and its model on a Redis of its own.
type rig struct {
	t      capturetest.T
	db     *capturetest.Server
	client *redis.Client
	kit    *rediskit.Kit
	orders *RedisOrder
	source readmodel.Source
}

func newRig(t capturetest.T, db database) *rig {
	r := &rig{t: t, db: db.start(t)}
	r.db.Exec(t, "CREATE TABLE orders ("+capturetest.OrderColumns+")")
	dir, err := os.MkdirTemp("", "capture")
	r.check(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	server, err := redistest.Launch(dir)
	r.check(err)
	t.Cleanup(server.Kill)
	r.client = redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: patience}) // for FLUSHALL
	t.Cleanup(func() { r.client.Close() })
	r.kit, err = rediskit.New(r.client, "bench", rediskit.WithLogger(slog.New(slog.DiscardHandler)))
	r.check(err)
	t.Cleanup(func() { r.check(r.kit.Close(context.Background())) })
	r.orders, err = NewRedisOrder(r.kit)
	r.check(err)
	r.source, err = db.newSource(r.db.URL)
	r.check(err)
	return r
}

func (r *rig) check(err error) {
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// fill leaves the table with the rows 1 to n, and Redis empty.
func (r *rig) fill(n int) {
	r.db.Exec(r.t, "TRUNCATE TABLE orders", capturetest.InsertMany("orders", 1, n))
	r.check(r.client.FlushAll(context.Background()).Err())
}

// follow calls work while a feed runs, once that has filled the model. The context ends if the feed does.
func (r *rig) follow(work func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ended := make(chan error)
	go func() {
		err := r.orders.Capture(ctx, readmodel.Capture[Order]{Source: r.source})
		cancel()
		ended <- err
	}()
	defer func() { cancel(); r.check(<-ended) }()
	r.check(r.orders.WaitReady(ctx))
	work(ctx)
}

// await polls until the row has the version.
func (r *rig) await(ctx context.Context, id, version int64, pause time.Duration) {
	for ; ; time.Sleep(pause) {
		o, err := r.orders.Get(ctx, id)
		if !errors.Is(err, rediskit.ErrUnavailable) {
			r.check(err)
		}
		if o.Version == version {
			return
		}
	}
}

// lags returns, in order of size, the time from each commit's return until Get gives its row.
func (r *rig) lags(commits int) (lags []time.Duration) {
	r.fill(1)
	r.follow(func(ctx context.Context) {
		for version := int64(2); len(lags) < commits; version++ {
			r.db.Exec(r.t, fmt.Sprint("UPDATE orders SET version = ", version))
			committed := time.Now()
			r.await(ctx, 1, version, 0)
			lags = append(lags, time.Since(committed))
		}
	})
	slices.Sort(lags)
	return lags
}

// cost is what a feed took for some work.
type cost struct {
	work   string
	took   time.Duration
	growth int64 // of the heap that survives a collection, at its highest
}

// bulk has a feed take a snapshot of n rows, and then catch up with one transaction that changed them all.
func (r *rig) bulk(n int) []cost {
	r.fill(n)
	rebuilds := redistest.Events(r.kit, "readmodel.rebuild")
	snapshot := measure("Snapshot", func() { r.follow(func(ctx context.Context) { r.await(ctx, int64(n), 1, 0) }) })
	r.db.Exec(r.t, "BEGIN; UPDATE orders SET user_id = user_id + 1, version = 2; UPDATE orders SET version = 3 WHERE id = 1; COMMIT")
	transaction := measure("Transaction", func() {
		r.follow(func(ctx context.Context) {
			r.await(ctx, 1, 3, 10*time.Millisecond)
			r.await(ctx, int64(n), 2, 0)
		})
	})
	if got := redistest.Events(r.kit, "readmodel.rebuild") - rebuilds; got != 1 {
		r.t.Fatalf("the feed took %d snapshots, want one", got)
	}
	return []cost{snapshot, transaction}
}

func measure(work string, do func()) cost {
	before, began := liveHeap(), time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	var sampling sync.WaitGroup
	var growth int64
	sampling.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			growth = max(growth, liveHeap()-before)
		}
	})
	defer cancel()
	do()
	took := time.Since(began)
	cancel()
	sampling.Wait()
	return cost{work, took, growth}
}

func liveHeap() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
