package breaker_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
)

// awaitProbe returns the first call that is admitted.
func awaitProbe(ctx context.Context, t *testing.T, b *breaker.Breaker) (probe *held) {
	t.Helper()
	redistest.Eventually(t, "a probe is admitted", func() bool {
		probe = hold(ctx, b)
		return probe != nil
	})
	return probe
}

func TestOpensThenProbesThenCloses(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Min: 2, Window: forever, Open: 100 * time.Millisecond}, func(t *testing.T, b *breaker.Breaker) {
		repeat(t, b, 1, errBroken)
		beforeTrip := time.Now()
		repeat(t, b, 1, errBroken)
		probe := awaitProbe(t.Context(), t, b)
		if waited := time.Since(beforeTrip); waited < 100*time.Millisecond {
			t.Errorf("a probe was admitted after %v", waited)
		}
		wantRefusal(t, b)
		probe.finish(nil)
		repeat(t, b, 1, errBroken) // the earlier failures are forgotten
		wantState(t, b, breaker.Closed)
	})
}

func TestFleetAdmitsExactlyItsProbes(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		all := fleet(t, s, 4, breaker.Config{Probes: 3, Open: forever})
		halfOpen(t, all...)
		admitted := make(chan *held, 100)
		var callers sync.WaitGroup
		for i := range cap(admitted) {
			callers.Go(func() {
				if probe := hold(t.Context(), all[i%4]); probe != nil {
					admitted <- probe
				}
			})
		}
		callers.Wait()
		if len(admitted) != 3 {
			t.Fatalf("%d probes were admitted, want 3", len(admitted))
		}
		for range 2 {
			(<-admitted).finish(nil)
		}
		for _, b := range all {
			wantRefusal(t, b) // a probe that has passed keeps its slot
		}
		(<-admitted).finish(nil)
		awaitState(t, breaker.Closed, all...)
	})
}

func TestOneFailedProbeOpensItAgain(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Probes: 3, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		halfOpen(t, b)
		repeat(t, b, 1, nil)
		late := hold(t.Context(), b)
		repeat(t, b, 1, errBroken)
		late.finish(nil)
		wantState(t, b, breaker.Open)

		halfOpen(t, b)
		repeat(t, b, 2, nil)
		wantState(t, b, breaker.HalfOpen) // the first trial's successes are gone
		repeat(t, b, 1, nil)
		wantState(t, b, breaker.Closed)
	})
}

func TestProbesThatGetNotFoundCloseIt(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Probes: 2, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		halfOpen(t, b)
		repeat(t, b, 2, sql.ErrNoRows)
		wantState(t, b, breaker.Closed)
	})
}

func TestProbeThatSaysNothingFreesItsSlot(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		halfOpen(t, b)
		repeat(t, b, 3, fmt.Errorf("a nested breaker: %w", breaker.ErrOpen))
		wantState(t, b, breaker.HalfOpen)

		ctx, cancel := context.WithCancel(t.Context())
		probe := hold(ctx, b)
		cancel()
		<-probe.done
		awaitProbe(t.Context(), t, b).finish(nil)
		wantState(t, b, breaker.Closed)
	})
}

func TestCancelledProbeFreesItsSlotInRedis(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		all := fleet(t, s, 2, breaker.Config{Open: forever})
		halfOpen(t, all...)
		ctx, cancel := context.WithCancel(t.Context())
		hold(ctx, all[0])
		wantRefusal(t, all[1])
		cancel()
		client := s.Client() // a slot that merely lapses stays in the hash
		redistest.Eventually(t, "the slot is gone", func() bool { return client.HLen(t.Context(), key).Val() == 3 })
		awaitProbe(t.Context(), t, all[1]).finish(nil)
		awaitState(t, breaker.Closed, all...)
	})
}

func TestHungProbeLosesItsSlot(t *testing.T) {
	t.Parallel()
	for _, scope := range []breaker.Scope{breaker.Shared, breaker.Local} {
		t.Run(fmt.Sprint(scope), func(t *testing.T) {
			t.Parallel()
			b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Open: moment, Scope: scope})
			b.SetPatience(moment)
			halfOpen(t, b)
			hung := hold(t.Context(), b)
			awaitProbe(t.Context(), t, b).finish(nil)
			hung.finish(errBroken)
			wantState(t, b, breaker.Closed)
		})
	}
}

func TestChildHoldsAProbe(t *testing.T) {
	b := newBreaker(t, redistest.Kit(t, redistest.Dial(t, redistest.ChildArg(t))), breaker.Config{Open: forever})
	_ = b.Do(t.Context(), "", func(context.Context) error {
		fmt.Println("probing")
		time.Sleep(forever)
		return nil
	})
}

func TestKilledProbeStrandsNobody(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	b := newBreaker(t, s.Kit(), breaker.Config{Open: forever})
	halfOpen(t, b)
	child := redistest.Spawn(t, "TestChildHoldsAProbe", s.Addr)
	child.Await("probing")
	time.Sleep(2500 * time.Millisecond) // longer than a slot lasts unless it is renewed
	wantRefusal(t, b)
	child.Kill()
	awaitProbe(t.Context(), t, b).finish(nil)
	wantState(t, b, breaker.Closed)
}

func TestHealthProbesInPlaceOfCalls(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		var running, checks atomic.Int64
		var healthy, overlapped atomic.Bool
		health := func(context.Context) error {
			if running.Add(1) > 1 {
				overlapped.Store(true)
			}
			defer running.Add(-1)
			time.Sleep(moment)
			if checks.Add(1) == 1 {
				panic("a panic is a failure")
			}
			if !healthy.Load() {
				return errBroken
			}
			return nil
		}
		all := fleet(t, s, 3, breaker.Config{Failures: 1, Open: moment, Health: health})
		repeat(t, all[0], 1, errBroken)
		redistest.Eventually(t, "health is checked again and again", func() bool {
			wantRefusal(t, all[0])
			return checks.Load() >= 4
		})
		healthy.Store(true)
		awaitState(t, breaker.Closed, all...)
		if overlapped.Load() {
			t.Error("two instances probed at once")
		}
	})
}

func TestHealthClosesItWithoutAnyCall(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	idle := newBreaker(t, s.Kit(), breaker.Config{})
	halfOpen(t, idle)
	newBreaker(t, s.Kit(), breaker.Config{Health: func(context.Context) error { return nil }})
	awaitState(t, breaker.Closed, idle)
}

func TestHealthOfAClosedMemberDoesNotKeepItOpen(t *testing.T) {
	t.Parallel()
	kit, cfg := redistest.Embedded(t).Kit(), breaker.Config{Failures: 1, Open: moment, Probes: 2}
	cfg.Health = func(context.Context) error { return errBroken }
	newBreaker(t, kit, cfg)
	cfg.Health = func(context.Context) error { return nil }
	b := newBreaker(t, kit, cfg)
	repeat(t, b, 1, errBroken)
	awaitState(t, breaker.Closed, b)
}

func TestForgottenStateIsNoLongerProbed(t *testing.T) {
	t.Parallel()
	b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Health: func(context.Context) error { return errBroken }})
	if err := b.ForceOpen(t.Context(), "host", forever); err != nil {
		t.Fatal(err)
	}
	healing := b.Forget("host")
	redistest.Eventually(t, "its goroutine has ended", func() bool { return !healing() })
}

func TestHungHealthCheckIsGivenUp(t *testing.T) {
	t.Parallel()
	var checks atomic.Int64
	b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Failures: 1, Open: moment, Health: func(context.Context) error {
		if checks.Add(1) == 1 {
			<-t.Context().Done()
			return errors.New("too late")
		}
		return nil
	}})
	b.SetPatience(300 * time.Millisecond)
	repeat(t, b, 1, errBroken)
	awaitState(t, breaker.Closed, b)
}
