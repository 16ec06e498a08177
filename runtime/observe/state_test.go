package observe_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/command"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

type row struct{ ID, Version int64 }

func rows(kit *rediskit.Kit) *readmodel.Versioned[int64, row, int64] {
	return must(readmodel.NewVersioned[int64](kit, "rows", readmodel.Config{}, readmodel.Schema[int64, row]{
		Columns: []readmodel.Column[row]{
			readmodel.Field("id", readmodel.Int, func(r *row) *int64 { return &r.ID }),
			readmodel.Field("version", readmodel.Int, func(r *row) *int64 { return &r.Version }),
		},
		Key: []string{"id"}, SetKey: func(r *row, id int64) { r.ID = id }, Version: "version",
	}))
}

func TestQueuesShowTheirDepthAndDeadLetters(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, kit := t.Context(), redistest.Kit(t, server.Client())
		seen, queue := record(kit), must(writebehind.Open(kit, "audit"))
		apply := func(context.Context, row) error { return errBroken }
		m := must(writebehind.NewMethod(queue, "Log", writebehind.Config{Attempts: 1, Durability: writebehind.Memory}, writebehind.Handler[row]{Apply: apply}))
		if err := m.Add(ctx, "ada", row{}, apply); err != nil {
			t.Fatal(err)
		}
		if got := kit.State(ctx).Queues[0]; got.Name != "audit" || got.Queued != 1 || got.Dead != 0 {
			t.Errorf("before the flush: %+v", got)
		}
		m.Start()
		_ = queue.Flush(ctx)
		got := kit.State(ctx).Queues[0]
		if got.Queued != 0 || got.Dead != 1 || len(got.Letters) != 1 || got.Letters[0].Method != "Log" || got.Letters[0].Error != "broken" {
			t.Errorf("after the flush: %+v", got)
		}
		seen.expect(t, "writebehind.enqueue ok", "writebehind.apply error")
	})
}

func TestStateIsTheFleets(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), redistest.Embedded(t)
	kit, other := redistest.Kit(t, server.Client()), redistest.Kit(t, server.Client())
	tripping := breaker.Config{Failures: 1, Open: time.Hour}
	_ = must(breaker.New(other, "bank", tripping)).Do(ctx, "", fail)
	bank := must(breaker.New(kit, "bank", tripping))
	_, _ = bank.Do(ctx, "north", fail), bank.Do(ctx, "south", succeed)
	must(ratelimit.New(kit, "login", hourly))
	must(ratelimit.New(other, "login", hourly))
	must(discovery.Register(ctx, other, discovery.Instance{Service: "users", Addr: "users.test:80"}))
	pool := must(discovery.NewPool(kit, "users", func(i discovery.Instance) (string, error) { return i.Addr, nil }))
	watcher := must(discovery.Watch(kit, "users"))
	seen := record(kit)
	must(pool.Next(ctx)).Release()
	must(watcher.Instances(ctx))
	seen.expect(t, "discovery.pick ok")

	state := kit.State(ctx)
	if want := []observe.Breaker{{Name: "bank", State: "open", Parts: 2, OpenParts: 1}}; !slices.Equal(state.Breakers, want) {
		t.Errorf("breakers: %+v", state.Breakers)
	}
	if s := state.Services; len(s) != 1 || !slices.Equal(s[0].Instances, []observe.Instance{{ID: "users.test:80", Addr: "users.test:80", Weight: 1}}) {
		t.Errorf("services: %+v", s)
	}
	if n := state.Nodes; len(n) != 1 || !n[0].Up || n[0].RoundTrip <= 0 || state.Pool.Used+state.Pool.Idle == 0 {
		t.Errorf("nodes: %+v; pool: %+v", n, state.Pool)
	}
	redistest.Eventually(t, "both instances are counted", func() bool { return kit.State(ctx).Limiters[0].Instances == 2 })
	pool.Close()
	watcher.Close()
	if s := kit.State(ctx).Services; len(s) != 0 {
		t.Errorf("services that nothing follows: %+v", s)
	}
}

func TestAClusterShowsEachMaster(t *testing.T) {
	t.Parallel()
	kit := redistest.Kit(t, redistest.Cluster(t).Client())
	redistest.Eventually(t, "three nodes are up", func() bool {
		nodes := kit.State(t.Context()).Nodes
		return len(nodes) == 3 && nodes[0].Up && nodes[1].Up && nodes[2].Up
	})
}

func TestAnOutageShows(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), must(embedded.Start())
	kit := must(rediskit.New(redistest.Dial(t, server.Addr()), "test", rediskit.WithLogger(slog.New(slog.DiscardHandler))))
	defer func() {
		gone, cancel := context.WithCancel(ctx)
		cancel()
		_ = kit.Close(gone) // nothing can be drained
	}()
	seen, m, model := record(kit), names(kit, 0), rows(kit)
	incr := must(command.New(kit, "Count", command.Config{Command: "INCR"}))
	must(writebehind.Open(kit, "audit"))
	if feeds := kit.State(ctx).Feeds; len(feeds) > 0 && !feeds[0].Unknown {
		t.Errorf("a model without a feed shows %+v", feeds)
	}
	server.Close()

	_, _ = model.Get(ctx, 1)
	_ = m.Evict(ctx, 1)
	incr.DoAfter(ctx, wire.Raw("n"))
	seen.expect(t, "readmodel.get unavailable", "cache.evict unavailable", "effect.send unavailable")
	if s := kit.State(ctx); s.Nodes[0].Up || !s.Queues[0].Unknown || !s.Feeds[0].Unknown || s.Evictions == 0 || s.Effects != 1 {
		t.Errorf("state: %+v", s)
	}
	redistest.Eventually(t, "the observer hears of it", func() bool {
		seen.mu.Lock()
		defer seen.mu.Unlock()
		return slices.ContainsFunc(seen.events, func(e observe.Event) bool { return e.Kind == "redis.down" && e.Err != nil })
	})
}
