package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// admitsExactly checks a hot key, spread keys and a give-back for each algorithm.
func admitsExactly(t *testing.T, newKit func(...rediskit.Option) *rediskit.Kit) {
	// On a starved machine the default timeout would hand calls to the outage policy.
	patientKit := func(...rediskit.Option) *rediskit.Kit { return newKit(rediskit.WithTimeout(time.Minute)) }
	for _, algorithm := range unpaced {
		hot := fleet(t, patientKit, "hot", Config{Algorithm: algorithm, Rate: Rate{50, ages}})
		if got := rush(t, hot, 50, ann); got != 50 {
			t.Errorf("%v: a limit of 50 admitted %d, with %d decided without Redis", algorithm, got, decidedAlone(hot))
		}
		if first, second := remaining(t, hot[0], "bob"), remaining(t, hot[1], "bob"); first != 50 || second != 50 {
			t.Errorf("%v: another caller has %d permits, and then %d", algorithm, first, second)
		}
		spread := fleet(t, patientKit, "spread", Config{Algorithm: algorithm, Rate: Rate{3, ages}})
		if got := rush(t, spread, 60, func(i int) string { return strconv.Itoa(i % 30) }); got != 90 {
			t.Errorf("%v: 30 callers with a limit of 3 had %d calls admitted", algorithm, got)
		}
	}
}

func decidedAlone(limiters []*Limiter) (calls uint64) {
	for _, l := range limiters {
		calls += redistest.Events((*rediskit.Kit)(l.budget.hub), eventOutage.Kind)
	}
	return calls
}

func TestLimitHoldsAcrossInstances(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		admitsExactly(t, server.Kit)
		if keys := redistest.KeysWithoutExpiry(t, server.Client()); len(keys) > 0 {
			t.Errorf("these keys never expire: %q", keys)
		}
	})
}

func TestRESP2(t *testing.T) {
	t.Parallel()
	client := redis.NewClient(&redis.Options{Addr: redistest.Real(t).Addr, Protocol: 2})
	t.Cleanup(func() { client.Close() })
	admitsExactly(t, func(opts ...rediskit.Option) *rediskit.Kit { return redistest.Kit(t, client, opts...) })
}

func TestCluster(t *testing.T) {
	t.Parallel()
	admitsExactly(t, redistest.Cluster(t).Kit)
}

func TestCallersOfASlotThatIsMovingAreDecidedByRedis(t *testing.T) {
	t.Parallel()
	cluster := redistest.Cluster(t)
	l, err := New(cluster.Kit(), "moving", Config{})
	if err != nil {
		t.Fatal(err)
	}
	var reqs []sentRequest
	for i := 0; len(reqs) < 8; i++ {
		if key := l.budget.keyOf(strconv.Itoa(i)); i == 0 || hub.Slot(key) == hub.Slot(reqs[0].key) {
			reqs = append(reqs, sentRequest{request: request{key: key, cost: 1, detailed: true}})
		}
	}
	cluster.BeginMove(reqs[0].key)
	for _, r := range l.budget.ledger.takes.DoAll(t.Context(), reqs) {
		if r.Err != nil || r.Value.remaining != l.budget.cfg.Rate.Count-1 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestAClustersCallersShareAFewSlots(t *testing.T) {
	t.Parallel()
	l, err := New(redistest.Cluster(t).Kit(), "spread", Config{})
	if err != nil {
		t.Fatal(err)
	}
	slots := map[int]bool{}
	for i := range 1000 {
		slots[hub.Slot(l.budget.keyOf(fmt.Sprint("{caller}", i)))] = true
	}
	if len(slots) != partitions {
		t.Errorf("1,000 callers are in %d slots", len(slots))
	}
}

func TestRingSpreadsCallersOverItsShards(t *testing.T) {
	t.Parallel()
	shards := []*redistest.Server{redistest.Real(t), redistest.Real(t)}
	admitsExactly(t, func(opts ...rediskit.Option) *rediskit.Kit {
		ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": shards[0].Addr, "b": shards[1].Addr}})
		t.Cleanup(func() { ring.Close() })
		return redistest.Kit(t, ring, opts...)
	})
	for i, shard := range shards {
		if keys := shard.Client().Keys(t.Context(), "test:~limit:spread:*").Val(); len(keys) < 30 {
			t.Errorf("shard %d has %d of 120 keys", i, len(keys))
		}
	}
}

// interval is when an admitted call began and returned. Its permit was granted in between.
type interval struct{ from, to time.Time }

// overload calls without a pause of more than a few milliseconds, from 32 goroutines.
func overload(t *testing.T, limiters []*Limiter, duration time.Duration) (admitted []interval) {
	ctx, cancel := context.WithTimeout(t.Context(), duration)
	defer cancel()
	var mu sync.Mutex
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			for ctx.Err() == nil {
				from := time.Now()
				err := limiters[i%len(limiters)].Take(ctx, "")
				if errors.Is(err, ErrLimited) {
					time.Sleep(10 * time.Millisecond)
				} else if err == nil {
					mu.Lock()
					admitted = append(admitted, interval{from, time.Now()})
					mu.Unlock()
				}
			}
		})
	}
	callers.Wait()
	return admitted
}

// bound returns the most calls that the algorithm may admit in a window.
func bound(cfg Config, window time.Duration) float64 {
	periods := float64(window) / float64(cfg.Rate.Per)
	switch cfg.Algorithm {
	case Token:
		return float64(cfg.Rate.Count) * (1 + periods)
	case Leaky:
		return float64(cfg.Rate.Count)*periods + 1
	case Fixed:
		return float64(cfg.Rate.Count) * float64(int(periods)+2)
	}
	return float64(cfg.Rate.Count) * float64(int(periods)+1)
}

func TestSteadyOverload(t *testing.T) {
	t.Parallel()
	server, rate := redistest.Real(t), Rate{40, time.Second}
	configs := []Config{{Algorithm: Leaky, Rate: rate}}
	for _, algorithm := range unpaced {
		configs = append(configs, Config{Algorithm: algorithm, Rate: rate}, Config{Algorithm: algorithm, Rate: rate, Lease: 5})
	}
	periods := 4
	if redistest.Long() {
		periods = 60
	}
	var runs sync.WaitGroup
	for i, cfg := range configs {
		limiters := fleet(t, server.Kit, fmt.Sprint("steady", i), cfg)
		witness := mustNew(t, server.Kit(), "witness", Config{Rate: Rate{1e9, time.Second}})
		runs.Go(func() {
			stall := make(chan time.Duration)
			go func() { stall <- longestCall(t, witness, time.Duration(periods)*rate.Per) }()
			admitted := overload(t, limiters, time.Duration(periods)*rate.Per)
			if stalled, want := <-stall, periods*int(rate.Count)*9/10; stalled > rate.Per/5 {
				t.Logf("%+v: the machine stalled for %v, so the overload was not steady and only the bound is checked", cfg, stalled)
			} else if len(admitted) < want {
				t.Errorf("%+v: %d calls were admitted, want at least %d", cfg, len(admitted), want)
			}
			t.Logf("%+v: %d calls in %d periods", cfg, len(admitted), periods)
			for _, window := range []time.Duration{rate.Per - time.Millisecond, 5 * rate.Per / 2} {
				if most := mostWithin(admitted, window); float64(most) > bound(cfg, window) {
					t.Errorf("%+v: %d calls were admitted within %v", cfg, most, window)
				}
			}
		})
	}
	runs.Wait()
}

func longestCall(t *testing.T, l *Limiter, duration time.Duration) (longest time.Duration) {
	for start := time.Now(); time.Since(start) < duration; {
		from := time.Now()
		time.Sleep(20 * time.Millisecond)
		if err := l.Take(t.Context(), ""); err != nil {
			t.Error(err)
		}
		longest = max(longest, time.Since(from))
	}
	return longest
}

func mostWithin(calls []interval, window time.Duration) (most int) {
	for _, first := range calls {
		n := 0
		for _, call := range calls {
			if !call.from.Before(first.from) && call.to.Sub(first.from) <= window {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}
