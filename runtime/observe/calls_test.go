package observe_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/bloom"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/command"
	"github.com/rediskitgen/rediskit/runtime/fallback"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/session"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

var hourly = ratelimit.Config{Rate: ratelimit.Rate{Count: 1, Per: time.Hour}}

func newKit(t *testing.T) *rediskit.Kit { return redistest.Kit(t, redistest.Embedded(t).Client()) }

func TestCacheOutcomes(t *testing.T) {
	t.Parallel()
	ctx, kit := t.Context(), newKit(t)
	m, seen := names(kit, 0), record(kit)
	get := func(ctx context.Context, id int) { _, _ = m.Get(ctx, id, loadName) }

	get(ctx, 1)
	get(ctx, 1)
	seen.expect(t, "cache.load ok in cache.get", "cache.get miss", "cache.get redis_hit")
	get(ctx, 404)
	get(ctx, 404)
	seen.expect(t, "cache.load not_found in cache.get", "cache.get miss", "cache.get redis_hit")
	get(ctx, 500)
	seen.expect(t, "cache.load error in cache.get", "cache.get error")
	get(cache.Bypass(ctx), 1)
	seen.expect(t, "cache.load ok in cache.get", "cache.get bypass")
	func() {
		defer func() { _ = recover() }()
		get(ctx, 666)
		t.Error("the panic did not reach the caller")
	}()
	seen.expect(t, "cache.load panic in cache.get", "cache.get panic")

	batch := cache.Batch[int, string, int, string]{Key: cache.Same[int], Wrap: cache.Same[string], Unwrap: cache.Same[string]}
	for range 2 {
		must(cache.GetMany(ctx, m, batch, []int{1, 2}, func(context.Context, []int) (map[int]string, error) { return map[int]string{2: "bo"}, nil }))
	}
	seen.expect(t, "cache.load ok in cache.getmany", "cache.getmany miss", "cache.getmany redis_hit")

	_ = m.Evict(ctx, 1)
	_, _ = cache.Write(ctx, must(cache.NewWriter(kit, "Names.Set", cache.WriteConfig{})),
		func(t *cache.Targets, _ *string) { nameKeys.Evict(t, 1) }, func(ctx context.Context) (string, error) { return loadName(ctx, 500) })
	_ = kit.EvictTags(ctx, "org:1")
	seen.expect(t, "cache.evict ok", "evict.write error", "cache.evict ok")
	_ = m.Preload(ctx, slices.Values([]int{2, 3}), loadName)
	seen.expect(t, "cache.load ok in cache.preload", "cache.preload ok")
}

func TestProtectionOutcomes(t *testing.T) {
	t.Parallel()
	ctx, kit := t.Context(), newKit(t)
	seen := record(kit)

	wide, narrow := must(ratelimit.New(kit, "wide", ratelimit.Config{})), must(ratelimit.New(kit, "narrow", hourly))
	_, _ = narrow.Take(ctx, ""), narrow.Take(ctx, "")
	_, _ = ratelimit.TakeAll(ctx, wide.For(""), narrow.For(""))
	seen.expect(t, "ratelimit.take ok", "ratelimit.take refused", "ratelimit.take ignored", "ratelimit.take refused")

	b := must(breaker.New(kit, "bank", breaker.Config{Failures: 1, Open: time.Hour}))
	_ = b.Do(ctx, "", func(ctx context.Context) error { return narrow.Take(ctx, "") })
	seen.expect(t, "ratelimit.take refused in breaker.call", "breaker.call ignored")
	_, _, _ = b.Do(ctx, "", succeed), b.Do(ctx, "", fail), b.Do(ctx, "", succeed)
	seen.expect(t, "breaker.call ok", "breaker.call error", "breaker.call refused")

	source := func(id int) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) { return loadName(ctx, id) }
	}
	f := must(fallback.New[string](kit, "name", fallback.Config{}))
	nobody := fallback.Sources[string]{Func: func(context.Context, error) (string, error) { return "nobody", nil }}
	must(f.Call(ctx, source(1), nobody))
	must(f.Call(ctx, source(500), nobody))
	_, _ = f.Call(ctx, source(500), fallback.Sources[string]{})
	seen.expect(t, "fallback.call ok", "fallback.call fallback", "fallback.call error")

	once := must(idempotent.New[string](kit, "charge", idempotent.Config{Durability: idempotent.Memory}))
	for _, id := range []string{"a", "a", ""} {
		_, _ = once.Call(ctx, idempotent.Request{ID: id}, source(1))
	}
	seen.expect(t, "idempotent.call ok", "idempotent.call replayed", "idempotent.call refused")
}

func TestStorageOutcomes(t *testing.T) {
	t.Parallel()
	ctx, kit := t.Context(), newKit(t)
	seen := record(kit)

	incr := must(command.New(kit, "Count", command.Config{Command: "INCR"}))
	incr.Do(ctx, wire.Raw("n"))
	incr.DoAfter(ctx, wire.Raw("n"))
	must(command.New(kit, "Length", command.Config{Command: "LLEN"})).Do(ctx, wire.Raw("n"))
	seen.expect(t, "command.call ok", "effect.send ok", "command.call error")

	logins := must(session.New(kit, "Login", session.Config{}, session.Schema[row]{}))
	id := must(logins.Create(ctx, row{}))
	_ = logins.Update(ctx, id, func(r *row) error { r.ID++; return nil })
	_ = logins.Destroy(ctx, id)
	_, _ = logins.Get(ctx, id)
	seen.expect(t, "session.create ok", "session.update ok", "session.destroy ok", "session.get not_found")

	filter := must(bloom.New(kit, "names", bloom.Config{N: 1000, FP: 1e-6}, key.String[string]))
	if err := filter.Rebuild(ctx, func(yield func(string, error) bool) { yield("ada", nil) }); err != nil {
		t.Fatal(err)
	}
	filter.Absent(ctx, "ada")
	filter.Absent(ctx, "nobody")
	seen.expect(t, "bloom.rebuild ok", "bloom.check ok", "bloom.check not_found")
	create := func(context.Context) ([]string, error) { return []string{"bo"}, nil }
	must(bloom.Write(ctx, filter, []string{"bo"}, create))
	must(bloom.WriteUnknown(ctx, filter, slices.Clone, create))
	seen.expect(t, "bloom.add ok", "bloom.intent ok", "bloom.add ok")

	numbers := must(pubsub.New[int](kit, "Numbers", pubsub.Config{}))
	subscription := must(numbers.Subscribe(ctx, wire.Raw("numbers")))
	numbers.Publish(ctx, wire.Raw("numbers"), 1)
	must(pubsub.New[string](kit, "Words", pubsub.Config{})).Publish(ctx, wire.Raw("numbers"), "one")
	for range 2 {
		_, _ = subscription.Next(ctx)
	}
	seen.expect(t, "pubsub.call ok", "pubsub.call ok", "pubsub.receive ok", "pubsub.receive error")

	model := rows(kit)
	_ = model.Apply(ctx, row{1, 1})
	_, _ = model.Get(ctx, 2)
	_, _ = model.GetMany(ctx, []int64{1})
	_ = model.Delete(ctx, 1, 2)
	seen.expect(t, "readmodel.apply ok", "readmodel.get not_found", "readmodel.getmany ok", "readmodel.delete ok")
}

func TestObserversComeAndGo(t *testing.T) {
	t.Parallel()
	kit := newKit(t)
	b := must(breaker.New(kit, "bank", breaker.Config{Scope: breaker.Local}))
	first, second := new(recorder), new(recorder)
	stopFirst, stopSecond := kit.Observe(first), kit.Observe(second)
	kit.Observe(nil)()

	_ = b.Do(t.Context(), "", func(context.Context) error { stopFirst(); stopFirst(); return nil })
	first.expect(t, "breaker.call ok") // a call that has begun also ends
	second.expect(t, "breaker.call ok in breaker.call")
	_ = b.Do(t.Context(), "", succeed)
	stopSecond()
	_ = b.Do(t.Context(), "", succeed)
	first.expect(t)
	second.expect(t, "breaker.call ok")
}

func TestHotPathsAllocateNothingMoreOnceTheObserverHasGone(t *testing.T) {
	ctx, kit := context.Background(), newKit(t)
	m, b, l := names(kit, time.Hour), must(breaker.New(kit, "bank", breaker.Config{})), must(ratelimit.New(kit, "login", hourly))
	seen := new(recorder)
	stop := kit.Observe(seen)
	redistest.Eventually(t, "a local hit", func() bool {
		must(m.Get(ctx, 1, loadName))
		return slices.Contains(seen.take(), "cache.get local_hit")
	})
	stop()

	for name, path := range map[string]struct {
		call   func()
		allocs float64
	}{
		"local hit":      {func() { _, _ = m.Get(ctx, 1, loadName) }, 0},
		"closed breaker": {func() { _ = b.Do(ctx, "", succeed) }, 0},
		"local refusal":  {func() { _ = l.Take(ctx, "") }, 1}, // the error
	} {
		redistest.Eventually(t, "no more allocations in a "+name, func() bool { return testing.AllocsPerRun(1000, path.call) <= path.allocs })
	}
	seen.expect(t)
}

func TestOperationsHaveTheirPolicyAndAreBounded(t *testing.T) {
	t.Parallel()
	kit := newKit(t)
	names(kit, 30*time.Second)
	must(ratelimit.New(kit, "login", hourly))
	must(breaker.New(kit, "bank", breaker.Config{Failures: 3, Timeout: 90 * time.Second}))
	for _, want := range []observe.Operation{
		{Layer: "cache", Name: "Names.Get", Action: "get", Policy: "ttl=5m jitter=0.1 notfoundttl=30s local=30s localsize=33554432"},
		{Layer: "ratelimit", Name: "login", Action: "take", Policy: "rate=1/h algo=sliding outage=local"},
		{Layer: "breaker", Name: "bank", Action: "call", Policy: "failures=3 window=1h open=5s probes=1 scope=shared timeout=1m30s"},
	} {
		if !slices.ContainsFunc(kit.Operations(), func(op *observe.Operation) bool { return *op == want }) {
			t.Errorf("no operation is %+v", want)
		}
	}

	for i := range 10_000 {
		must(cache.NewWriter(kit, "tenant"+strconv.Itoa(i), cache.WriteConfig{}))
	}
	if ops := kit.Operations(); len(ops) != 8193 || ops[8192].Name != "other" {
		t.Errorf("%d operations, the last of them %+v", len(ops), ops[len(ops)-1])
	}
}
