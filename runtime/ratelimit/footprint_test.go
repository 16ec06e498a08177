package ratelimit

import (
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

func heapMegabytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc >> 20)
}

// Each of these callers leaves a record, as one that is refused or has a lease does.
func TestMillionCallersLeaveMemoryBounded(t *testing.T) {
	proxy := redistest.Embedded(t).Proxy()
	proxy.Refuse(true)
	kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr))
	l, before := mustNew(t, kit, "api", Config{Rate: Rate{1, ages}}), heapMegabytes()
	redistest.Eventually(t, "the outage is known", func() bool { return !(*hub.Hub)(kit).Node("").Up() })
	expect(t, l.Take(t.Context(), "persistent"), nil)
	long := strings.Repeat("x", 100<<10)
	for i := range 1_000_000 {
		by := strconv.Itoa(i)
		if i%1000 == 0 {
			by += long
			expect(t, l.Take(t.Context(), "persistent"), ErrLimited)
		}
		if err := l.Take(t.Context(), by); err != nil {
			t.Fatal(err)
		}
	}
	grown := heapMegabytes() - before
	if t.Logf("the heap grew by %d MB", grown); grown > 64 {
		t.Fail()
	}
	runtime.KeepAlive(l)
}

func TestEveryKeyExpires(t *testing.T) {
	t.Parallel()
	server, callers := redistest.Real(t), 1000
	if redistest.Long() {
		callers = 200_000
	}
	kit, client := server.Kit(), server.Client()
	var calls sync.WaitGroup
	for _, algorithm := range algorithms {
		l := mustNew(t, kit, "api", Config{Algorithm: algorithm, Rate: Rate{1, 100 * time.Millisecond}})
		for worker := range 20 {
			calls.Go(func() {
				for i := worker; i < callers; i += 20 {
					if err := l.Take(t.Context(), strconv.Itoa(i)); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	calls.Wait()
	if keys := redistest.KeysWithoutExpiry(t, client); len(keys) > 0 {
		t.Errorf("%d keys never expire, such as %s", len(keys), keys[0])
	}
	redistest.Eventually(t, "the counters are gone", func() bool { return len(client.Keys(t.Context(), "test:~limit:*").Val()) == 0 })
}

func TestConcurrentCallsShareRoundTrips(t *testing.T) {
	server := redistest.Real(t)
	kit, trips := counted(t, server)
	l := mustNew(t, kit, "api", Config{Rate: Rate{1e6, ages}})
	expect(t, l.Take(t.Context(), ""), nil)
	before := trips.Load()
	if expect(t, l.Take(t.Context(), ""), nil); trips.Load() != before+1 {
		t.Errorf("a lone call took %d round trips", trips.Load()-before)
	}
	server.Freeze()
	time.AfterFunc(300*time.Millisecond, server.Thaw)
	if rush(t, []*Limiter{l}, 500, strconv.Itoa); trips.Load()-before > 100 {
		t.Errorf("500 concurrent calls took %d round trips", trips.Load()-before)
	}
}

func TestAllocationsOfLocalDecisions(t *testing.T) {
	kit, ctx := redistest.Real(t).Kit(), t.Context()
	leased := mustNew(t, kit, "leased", Config{Rate: Rate{1e9, ages}, Lease: 1e6})
	if got := testing.AllocsPerRun(5000, func() { _ = leased.Take(ctx, "") }); got > 0 {
		t.Errorf("a leased permit takes %v allocations", got)
	}
	spent := mustNew(t, kit, "spent", Config{Rate: Rate{1, ages}})
	if got := testing.AllocsPerRun(5000, func() { _ = spent.Take(ctx, "ann") }); got > 2 {
		t.Errorf("a repeated refusal takes %v allocations, want its key and its error", got)
	}
}

// Every attempt allocates its refusal, so allocations count attempts without timing anything.
func TestWaitersDoNotAllWakeForEachPermit(t *testing.T) {
	const waiters = 500
	l := mustNew(t, redistest.Real(t).Kit(), "api", Config{Algorithm: Token, Rate: Rate{400, time.Second}, Burst: 4, Wait: time.Minute})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	admitted := rush(t, []*Limiter{l}, waiters, ann)
	runtime.ReadMemStats(&after)
	each := (after.Mallocs - before.Mallocs) / waiters
	if t.Logf("%d calls were admitted, with %d allocations each", admitted, each); admitted != waiters || each > 150 {
		t.Fail()
	}
}
