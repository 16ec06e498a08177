package debugpage_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

type order struct{ ID int64 }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func keep(context.Context, order) error { return nil }

// queue returns a write-behind method whose sink fails, with this text, for order 0.
func queue(kit *rediskit.Kit, name, method, failure string) *writebehind.Method[order] {
	config := writebehind.Config{Flush: 2500 * time.Millisecond, Attempts: 1, Durability: writebehind.Memory}
	m := must(writebehind.NewMethod(must(writebehind.Open(kit, name)), method, config, writebehind.Handler[order]{
		Apply: func(_ context.Context, o order) error {
			if o.ID == 0 {
				return errors.New(failure)
			}
			return nil
		},
	}))
	m.Start()
	return m
}

func serve(t *testing.T, kit *rediskit.Kit, service string, addrs ...string) {
	for _, addr := range addrs {
		must(discovery.Register(t.Context(), kit, discovery.Instance{Service: service, Addr: addr}))
	}
	must(discovery.Watch(kit, service))
}

func feed(t *testing.T, kit *rediskit.Kit) {
	orders := must(readmodel.New(kit, "orders", readmodel.Config{}, readmodel.Schema[int64, order]{
		Columns: []readmodel.Column[order]{readmodel.Field("id", readmodel.Int, func(o *order) *int64 { return &o.ID })},
		Key:     []string{"id"}, SetKey: func(o *order, id int64) { o.ID = id },
	}))
	all := func(context.Context) iter.Seq2[order, error] {
		return func(yield func(order, error) bool) { yield(order{1}, nil) }
	}
	go orders.Sync(t.Context(), readmodel.Sync[order]{All: all, AllEvery: 5 * time.Second}) //nolint:errcheck // the page shows how it fares
}

// runShop keeps every part of the page busy until the test ends.
func runShop(t *testing.T, kit *rediskit.Kit) {
	ctx := t.Context()
	products := must(cache.NewComparable(kit, cache.Spec[int, string]{
		Keys: cache.Keys[int]{Name: "shop.Catalog.Get", Key: key.Int[int]}, Codec: codec.String(),
	}, cache.Config{TTL: 20 * time.Second, Jitter: 0.1, Local: 2 * time.Second, LocalSize: 1 << 20}))
	reviews := must(ratelimit.New(kit, "shop.Catalog.Review", ratelimit.Config{Rate: ratelimit.Rate{Count: 20, Per: time.Second}}))
	payments := must(breaker.New(kit, "shop.Payments", breaker.Config{Failures: 3, Open: time.Hour}))
	views := queue(kit, "shop.Views", "Add", `relation "views_2027" does not exist`)
	serve(t, kit, "users", "users-1.test:8080", "users-2.test:8080")
	feed(t, kit)

	load := func(_ context.Context, id int) (string, error) {
		time.Sleep(time.Millisecond + rand.N(3*time.Millisecond))
		return fmt.Sprint("product ", id), nil
	}
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for visit := int64(0); ctx.Err() == nil; visit++ {
			for range 5 {
				_, _ = products.Get(ctx, int(rand.ExpFloat64()*40), load)
			}
			_ = reviews.Take(ctx, "")
			_ = payments.Do(ctx, "", func(context.Context) error { return errors.New("the bank is unreachable") })
			_ = views.Add(ctx, fmt.Sprint(visit%10), order{visit}, keep)
			time.Sleep(rand.N(40 * time.Millisecond))
		}
	}()
}
