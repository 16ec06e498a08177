package breaker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
)

func TestDefaultsOpenAtHalfOfTwentyCalls(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{}, func(t *testing.T, b *breaker.Breaker) {
		repeat(t, b, 10, nil)
		repeat(t, b, 10, errBroken)
		refusal, ok := errors.AsType[*breaker.Error](callWith(b, nil))
		if !ok || refusal.Name != name || refusal.RetryAfter <= 0 || refusal.RetryAfter > 5*time.Second {
			t.Fatalf("got %+v, want a refusal for up to 5s", refusal)
		}
	})
}

func TestRatioIsExact(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Ratio: 0.07, Min: 1, Window: forever, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		repeat(t, b, 93, nil)
		repeat(t, b, 7, errBroken)
		wantRefusal(t, b)
	})
}

func TestConsecutiveFailures(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Failures: 3, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		for range 20 {
			repeat(t, b, 2, errBroken)
			repeat(t, b, 1, nil)
		}
		repeat(t, b, 3, errBroken)
		wantRefusal(t, b)
	})
}

func TestOldFailuresLeaveTheWindow(t *testing.T) {
	t.Parallel()
	for mode, cfg := range map[string]breaker.Config{"ratio": {Min: 3}, "consecutive": {Failures: 3}} {
		cfg.Window, cfg.Open = 100*time.Millisecond, forever
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			eachScope(t, cfg, func(t *testing.T, b *breaker.Breaker) {
				for range 8 { // often enough to keep the key alive
					repeat(t, b, 1, errBroken)
					time.Sleep(60 * time.Millisecond)
				}
				wantState(t, b, breaker.Closed)
			})
		})
	}
}

func TestOldSuccessesLeaveTheWindow(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Min: 1, Window: 100 * time.Millisecond, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		repeat(t, b, 1000, nil)
		time.Sleep(150 * time.Millisecond)
		repeat(t, b, 1, errBroken)
		wantRefusal(t, b)
	})
}

func TestFailuresAddUpAcrossTheFleet(t *testing.T) {
	t.Parallel()
	for mode, cfg := range map[string]breaker.Config{"ratio": {Min: 6}, "consecutive": {Failures: 6}} {
		cfg.Window, cfg.Open = forever, forever
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			redistest.Each(t, func(t *testing.T, s *redistest.Server) {
				all := fleet(t, s, 4, cfg)
				for _, b := range all[:3] {
					repeat(t, b, 2, errBroken)
				}
				wantRefusal(t, all[2])
				awaitState(t, breaker.Open, all...)
				wantRefusal(t, newBreaker(t, s.Kit(), cfg)) // an instance that starts now
				if keys := redistest.KeysWithoutExpiry(t, s.Client()); len(keys) > 0 {
					t.Errorf("%q never expire", keys)
				}
			})
		})
	}
}

func TestSuccessesElsewhereCount(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		all := fleet(t, s, 2, breaker.Config{Min: 5, Window: forever, Open: forever})
		all[1].SetPollWait(time.Second)
		repeat(t, all[0], 30, nil)
		repeat(t, all[1], 29, errBroken)
		all[1].SetPollWait(time.Millisecond)
		repeat(t, all[1], 1, errBroken)
		wantRefusal(t, all[1])
	})
}

func TestSuccessElsewhereEndsARunOfFailures(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		all := fleet(t, s, 2, breaker.Config{Failures: 3, Open: forever})
		all[1].SetPollWait(time.Second)
		repeat(t, all[1], 2, errBroken)
		time.Sleep(300 * time.Millisecond) // more than the error in reading the server's clock
		repeat(t, all[0], 1, nil)
		repeat(t, all[1], 2, errBroken)
		all[1].SetPollWait(time.Millisecond)
		repeat(t, all[1], 1, errBroken)
		wantRefusal(t, all[1])
	})
}

func TestFailureFromBeforeAMoveIsIgnored(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Failures: 1, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		straggler := hold(context.Background(), b)
		halfOpen(t, b)
		repeat(t, b, 1, nil)
		straggler.finish(errBroken)
		wantState(t, b, breaker.Closed)
	})
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cfg := breaker.Config{Failures: 2, Open: forever}
	all := fleet(t, redistest.Cluster(t), 2, cfg)
	repeat(t, all[0], 1, errBroken)
	repeat(t, all[1], 1, errBroken)
	awaitState(t, breaker.Open, all...)
	halfOpen(t, all...)
	repeat(t, all[1], 1, nil)
	awaitState(t, breaker.Closed, all...)
}
