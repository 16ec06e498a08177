package ratelimit

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// fresh returns how many calls a new caller can make at once. A Leaky queue is behind the call that runs.
func fresh(algorithm Algorithm, count int64) int64 {
	if algorithm == Leaky {
		return count + 1
	}
	return count
}

func TestReturnedPermitsAreFreeAgain(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{10, 24 * time.Hour}})
		r.take(1)
		returned := r.take(3)
		r.advance(micros(time.Hour)) // a later slot of the sliding window
		if algorithm != Leaky {
			r.take(1)
		}
		r.giveBack(3, returned.receipt)
		want := map[Algorithm]int64{Sliding: 8, Log: 8, Fixed: 8, Token: 8, Leaky: 10}[algorithm]
		if got := r.exhaust(); got != want {
			t.Fatalf("%d permits are free, want %d", got, want)
		}
	})
}

func TestChangedLimitAppliesAtOnce(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{5, time.Hour}})
		r.exhaust()
		r.configure(Config{Algorithm: algorithm, Rate: Rate{12, time.Hour}})
		if got := r.exhaust(); got != 7 {
			t.Fatalf("raising the limit by 7 freed %d permits", got)
		}
		r.configure(Config{Algorithm: algorithm, Rate: Rate{3, time.Hour}})
		if got := r.exhaust(); got != 0 {
			t.Fatalf("lowering the limit freed %d permits", got)
		}
	})
}

func TestCounterThatLostItsExpiryHeals(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{5, time.Minute}})
		r.exhaust()
		client.Del(t.Context(), "expiry")
		r.advance(micros(2 * time.Minute))
		if got := r.exhaust(); got != fresh(algorithm, 5) || !client.HExists(t.Context(), "expiry", "k").Val() {
			t.Fatalf("%d permits are free, and the expiries are %v", got, client.HGetAll(t.Context(), "expiry").Val())
		}
	})
}

func TestJunkAtAKeyIsReplaced(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		for _, junk := range [][]any{{"set", "k", "junk"}, {"set", "k", "-1 x"}, {"rpush", "k", "1"}, {"zadd", "k", "+inf", "junk"}} {
			r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{5, time.Hour}})
			if err := client.Do(t.Context(), junk...).Err(); err != nil {
				t.Fatal(err)
			}
			if first, second := r.exhaust(), r.exhaust(); first != fresh(algorithm, 5) || second != 0 {
				t.Fatalf("after %v, %d calls were admitted and then %d", junk, first, second)
			}
		}
	})
}

func TestClockThatStepsBack(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{5, time.Second}})
		r.exhaust()
		r.advance(-500_000)
		if got := r.exhaust(); got != 0 {
			t.Fatalf("a small step freed %d permits", got)
		}
		r.advance(-micros(time.Hour))
		if got := r.exhaust(); got != fresh(algorithm, 5) {
			t.Fatalf("after a long step %d permits are free; the caller is locked out", got)
		}
	})
}

func TestLargestLimitIsExact(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{maxPermits, maxPeriod}})
		if first, second := r.take(maxPermits-1), r.exhaust(); first.retry != 0 || second != fresh(algorithm, 1) {
			t.Fatalf("all but one permit gave %+v, and then %d calls were admitted", first, second)
		}
	})
}

// Old and new builds share these values during a deploy.
func TestStoredFormats(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		r := newRig(t, client, Config{Algorithm: algorithm, Rate: Rate{10, time.Minute}})
		r.take(3)
		r.advance(5e6)
		r.take(2)
		got := client.Get(t.Context(), "k").Val() + strings.Join(client.ZRange(t.Context(), "k", 0, -1).Val(), ";")
		want := map[Algorithm]string{
			Sliding: "5 960000002 2 ,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,3,,",
			Log:     "1800000000123456 0 3;1800000005123456 3 2",
			Fixed:   "5 30000000",
			Token:   "5 1800000000123456 1800000000123461",
			Leaky:   "5 1800000000123456 1800000000123461",
		}[algorithm]
		if got != want {
			t.Fatalf("the key holds %q, want %q", got, want)
		}
	})
}

func TestNoFullBurstFollowsOnTheHeelsOfALease(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		cfg := Config{Algorithm: Token, Rate: Rate{160, time.Second}, Lease: 4}.withDefaults()
		r := newRig(t, server.Client(), cfg)
		r.take(1)
		r.advance(micros(cfg.leaseLife()) - 1)
		r.configure(Config{Algorithm: Token, Rate: cfg.Rate})
		if leased, others := r.leased[0].left, r.exhaust(); leased+others > cfg.Burst {
			t.Errorf("%d leased permits and %d others can be spent at once, on a burst of %d", leased, others, cfg.Burst)
		}
	})
}
