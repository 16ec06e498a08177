package discovery_test

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

type remote struct {
	addr   string
	closed atomic.Int64
}

func (r *remote) Close() error { r.closed.Add(1); return nil }

func dial(instance discovery.Instance) (*remote, error) { return &remote{addr: instance.Addr}, nil }

func called(conn *discovery.Conn[*remote], err error) *remote {
	defer must(conn, err).Release()
	return conn.Client
}

func TestCallsFollowTheWeights(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	want, got := map[string]int{"a": 10, "b": 30}, map[string]int{}
	for addr, weight := range want {
		must(discovery.Register(t.Context(), kit, discovery.Instance{Service: "users", Addr: addr, Weight: weight}))
	}
	pool := must(discovery.NewPool(kit, "users", dial))
	for range 40 {
		got[called(pool.Next(t.Context())).addr]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAClientClosesAfterItsLastCall(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	pool, a := must(discovery.NewPool(kit, "users", dial)), register(kit, "a")
	busy := must(pool.Next(t.Context()))
	register(kit, "b")
	check(t, a.Close(t.Context()))
	await(t, pool, "b")
	b := called(pool.Next(t.Context()))
	if busy.Client.closed.Load() != 0 || b.addr != "b" {
		t.Fatalf("a was closed %d times during its call, and the next went to %s", busy.Client.closed.Load(), b.addr)
	}
	busy.Release()
	redistest.Eventually(t, "a's client is closed", func() bool { return busy.Client.closed.Load() == 1 })
	if check(t, kit.Close(t.Context())); b.closed.Load() != 1 {
		t.Errorf("the Kit closed b's client %d times", b.closed.Load())
	}
}

func TestChurnClosesEachClientOnceAndNeverInUse(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	var dialed sync.Map
	pool := must(discovery.NewPool(kit, "users", func(i discovery.Instance) (*remote, error) {
		r := &remote{addr: i.Addr}
		if _, again := dialed.LoadOrStore(i.Addr, r); again {
			t.Errorf("%s was dialed twice", i.Addr)
		}
		return r, nil
	}))
	register(kit, "steady")
	var done atomic.Bool
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for !done.Load() {
				conn := must(pool.Next(t.Context()))
				if time.Sleep(100 * time.Microsecond); conn.Client.closed.Load() != 0 {
					t.Error("a client was closed in use")
				}
				conn.Release()
			}
		})
	}
	for i := range 15 {
		r := register(kit, strconv.Itoa(i))
		await(t, pool, strconv.Itoa(i)+" steady")
		check(t, r.Close(t.Context()))
	}
	done.Store(true)
	wg.Wait()
	pool.Close()
	for addr, r := range dialed.Range {
		if n := r.(*remote).closed.Load(); n != 1 {
			t.Errorf("%s was closed %d times", addr, n)
		}
	}
}

func TestCallsPassOverInstancesThatCannotBeDialed(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	var healed atomic.Bool
	pool := must(discovery.NewPool(kit, "users", func(i discovery.Instance) (*remote, error) {
		if i.Addr == "bad" && !healed.Load() {
			panic("refused")
		}
		return dial(i)
	}))
	register(kit, "bad")
	if _, err := pool.Next(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot dial users at bad: panic: refused") {
		t.Errorf("Next = %v", err)
	}
	register(kit, "good")
	await(t, pool, "bad good")
	for i := range 20 {
		if a, b := called(pool.Next(t.Context())), called(pool.For(t.Context(), []byte{byte(i)})); a.addr != "good" || b != a {
			t.Fatalf("calls went to %s and %s", a.addr, b.addr)
		}
	}
	healed.Store(true)
	redistest.Eventually(t, "it is dialed again", func() bool { return called(pool.Next(t.Context())).addr == "bad" })
}

func TestACallerLeavesASlowDial(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	ctx, cancel := context.WithCancel(t.Context())
	late, finish := new(remote), make(chan struct{})
	pool := must(discovery.NewPool(kit, "users", func(discovery.Instance) (*remote, error) {
		cancel()
		<-finish
		return late, nil
	}))
	register(kit, "a")
	if _, err := pool.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Next = %v", err)
	}
	pool.Close()
	close(finish)
	redistest.Eventually(t, "the late client is closed", func() bool { return late.closed.Load() == 1 })
}

func TestNoInstance(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	_, err := must(discovery.NewPool(s.Kit(), "users", dial)).Next(t.Context())
	if !errors.Is(err, discovery.ErrNoInstances) || err.Error() != "discovery: no live instance of users" {
		t.Errorf("Next = %v", err)
	}
	proxy := s.Proxy()
	proxy.Refuse(true)
	_, err = must(discovery.NewPool(redistest.Kit(t, redistest.Dial(t, proxy.Addr)), "users", dial)).For(t.Context(), nil)
	if !errors.Is(err, discovery.ErrNoInstances) || !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("with Redis down, For = %v", err)
	}
}

// Not parallel, as it counts the allocations of the whole process.
func TestPickingAmongAThousandNeedsNoRoundTripOrAllocation(t *testing.T) {
	s := redistest.Real(t)
	server, client := s.Kit(), s.Client()
	var wg sync.WaitGroup
	for i := range 1000 {
		instance := discovery.Instance{Service: "users", Addr: strconv.Itoa(i), Weight: 1 + i%2}
		wg.Go(func() { must(discovery.Register(t.Context(), server, instance, discovery.WithLease(time.Hour))) })
	}
	wg.Wait()
	trips := redistest.CountTrips(client)
	pool, seen := must(discovery.NewPool(redistest.Kit(t, client), "users", dial)), map[*remote]bool{}
	for range 1500 {
		seen[called(pool.Next(t.Context()))] = true
	}
	trips.Store(0)
	ctx, key, start := t.Context(), []byte{0}, time.Now()
	allocations := testing.AllocsPerRun(2000, func() {
		key[0]++
		called(pool.Next(ctx))
		called(pool.For(ctx, key))
	})
	polls := 3 + int64(time.Since(start)/time.Second)
	if len(seen) != 1000 || allocations != 0 || trips.Load() > polls {
		t.Errorf("%d instances were picked, with %v allocations each and %d round trips", len(seen), allocations, trips.Load())
	}
}
