package breaker_test

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var impatient = rediskit.WithTimeout(100 * time.Millisecond)

func TestWholeCycleWithRedisFrozen(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	kit := s.Kit(impatient)
	s.Freeze()
	defer s.Thaw()
	b := newBreaker(t, kit, breaker.Config{Min: 4, Window: forever, Open: 500 * time.Millisecond})
	repeat(t, b, 2, nil)
	repeat(t, b, 2, errBroken)
	probe := awaitProbe(t.Context(), t, b)
	wantRefusal(t, b)
	probe.finish(nil)
	wantState(t, b, breaker.Closed)
	if redistest.Events(kit, "breaker.alone") == 0 || redistest.Events(kit, "breaker.open") != 1 {
		t.Errorf("events: %v", kit.Events())
	}
}

func TestTripDuringAnOutageStaysLocal(t *testing.T) {
	t.Parallel()
	s, cfg := redistest.Real(t), breaker.Config{Failures: 2, Open: forever}
	proxy := s.Proxy()
	cut, other := newBreaker(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), cfg), fleet(t, s, 1, cfg)[0]
	repeat(t, cut, 1, nil)
	proxy.Refuse(true)
	redistest.Eventually(t, "the subscription breaks", func() bool { return !cut.Listening() })
	if err := cut.ForceOpen(t.Context(), "", forever); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("ForceOpen: %v", err)
	}
	proxy.Refuse(false)
	redistest.Eventually(t, "the subscription stands", cut.Listening)
	time.Sleep(300 * time.Millisecond) // it reads the state again
	wantRefusal(t, cut)
	repeat(t, other, 1, nil)

	if err := other.ForceClosed(t.Context(), "", 0); err != nil {
		t.Fatal(err)
	}
	awaitState(t, breaker.Closed, cut)
}

func TestStaysOpenWhenRedisRestartsEmpty(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	b := fleet(t, s, 1, breaker.Config{Failures: 1, Open: forever})[0]
	repeat(t, b, 1, errBroken)
	s.Kill()
	redistest.Eventually(t, "the subscription breaks", func() bool { return !b.Listening() })
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	redistest.Eventually(t, "the subscription stands", b.Listening)
	for range 20 {
		wantRefusal(t, b)
		time.Sleep(moment)
	}
}

func TestSilentSubscriptionStillLearnsOfATrip(t *testing.T) {
	t.Parallel()
	s, cfg := redistest.Real(t), breaker.Config{Failures: 1, Open: forever}
	proxy := s.Proxy()
	deaf := newBreaker(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), cfg)
	redistest.Eventually(t, "the subscription stands", deaf.Listening)
	repeat(t, deaf, 1, nil)
	proxy.MuteSubscriptions(true)
	repeat(t, newBreaker(t, s.Kit(), cfg), 1, errBroken)
	awaitState(t, breaker.Open, deaf)
}

func TestLostReplyCountsOnce(t *testing.T) {
	t.Parallel()
	s, cfg := redistest.Real(t), breaker.Config{Failures: 3, Open: forever}
	other, proxy := newBreaker(t, s.Kit(), cfg), s.Proxy()
	repeat(t, other, 1, errBroken) // which also loads the script
	b := newBreaker(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), cfg)
	stateOf(t, b)
	proxy.LoseReplies(func(request []byte) bool {
		return bytes.Contains(request, []byte("evalsha")) && bytes.Contains(request, []byte(key))
	})
	repeat(t, b, 1, errBroken)
	proxy.LoseReplies(nil)
	counted := 0
	for field, value := range s.Client().HGetAll(t.Context(), key).Val() {
		if n, _ := strconv.Atoi(value); field[0] == 'f' {
			counted += n
		}
	}
	if counted != 2 {
		t.Errorf("Redis has %d failures, want 2", counted)
	}
	repeat(t, other, 1, errBroken)
	wantRefusal(t, other)
}

func TestAnotherDatabaseIsAnotherBreaker(t *testing.T) {
	t.Parallel()
	s, cfg := redistest.Real(t), breaker.Config{Failures: 1, Open: forever}
	client := redis.NewClient(&redis.Options{Addr: s.Addr, DB: 1, Protocol: 2})
	t.Cleanup(func() { _ = client.Close() })
	trips := redistest.CountTrips(client)
	staging := newBreaker(t, redistest.Kit(t, client), cfg)
	redistest.Eventually(t, "the subscription stands", staging.Listening)
	stateOf(t, staging)
	before := trips.Load()
	repeat(t, newBreaker(t, s.Kit(), cfg), 1, errBroken)
	redistest.Eventually(t, "it hears the message", func() bool { return trips.Load() > before })
	repeat(t, staging, 10, nil)
}

func TestJunkAtTheKeyIsReplaced(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		s.Client().Set(t.Context(), key, "junk", 0)
		all := fleet(t, s, 2, breaker.Config{Failures: 1, Open: forever})
		repeat(t, all[0], 1, errBroken)
		awaitState(t, breaker.Open, all...)
	})
}

func TestWorksAfterTheKitHasClosed(t *testing.T) {
	t.Parallel()
	s, cfg := redistest.Embedded(t), breaker.Config{Failures: 1, Open: forever}
	kit := s.Kit()
	b := newBreaker(t, kit, cfg)
	repeat(t, b, 1, nil)
	if err := kit.Close(context.Background()); err != nil {
		t.Fatal(err)
	}
	repeat(t, newBreaker(t, s.Kit(), cfg), 1, errBroken)
	awaitState(t, breaker.Open, b)
}
