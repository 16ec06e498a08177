package breaker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const (
	name = "db"
	key  = redistest.Namespace + ":~breaker:" + name
	// forever outlasts any test, and moment is over at once.
	forever = time.Hour
	moment  = 20 * time.Millisecond
)

var errBroken = errors.New("broken")

func newBreaker(t testing.TB, kit *rediskit.Kit, cfg breaker.Config) *breaker.Breaker {
	t.Helper()
	b, err := breaker.New(kit, name, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// fleet returns n instances that have read the state and hear each other.
func fleet(t *testing.T, s *redistest.Server, n int, cfg breaker.Config) []*breaker.Breaker {
	t.Helper()
	all := make([]*breaker.Breaker, n)
	for i := range all {
		all[i] = newBreaker(t, s.Kit(), cfg)
		redistest.Eventually(t, "the subscription stands", all[i].Listening)
		stateOf(t, all[i])
	}
	return all
}

func callWith(b *breaker.Breaker, result error) error {
	return b.Do(context.Background(), "", func(context.Context) error { return result })
}

// repeat makes n calls that must be admitted and return result.
func repeat(t testing.TB, b *breaker.Breaker, n int, result error) {
	t.Helper()
	for i := range n {
		if err := callWith(b, result); !errors.Is(err, result) {
			t.Fatalf("call %d of %d: got %v, want %v", i+1, n, err, result)
		}
	}
}

func stateOf(t testing.TB, b *breaker.Breaker) breaker.State {
	t.Helper()
	state, err := b.State(context.Background(), "")
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func wantState(t testing.TB, b *breaker.Breaker, want breaker.State) {
	t.Helper()
	if got := stateOf(t, b); got != want {
		t.Fatalf("the breaker is %v, want %v", got, want)
	}
}

func awaitState(t testing.TB, want breaker.State, all ...*breaker.Breaker) {
	t.Helper()
	for _, b := range all {
		redistest.Eventually(t, "the breaker is "+want.String(), func() bool { return stateOf(t, b) == want })
	}
}

func wantRefusal(t testing.TB, b *breaker.Breaker) {
	t.Helper()
	if err := callWith(b, nil); !errors.Is(err, breaker.ErrOpen) {
		t.Fatalf("got %v, want a refusal", err)
	}
}

// halfOpen makes the breakers half-open, whatever their Open is.
func halfOpen(t testing.TB, all ...*breaker.Breaker) {
	t.Helper()
	if err := all[0].ForceOpen(context.Background(), "", time.Millisecond); err != nil {
		t.Fatal(err)
	}
	awaitState(t, breaker.HalfOpen, all...)
}

// held is a call that is under way until it is given its result.
type held struct {
	result chan error
	done   chan error
}

// hold starts a call, and returns nil if it is refused.
func hold(ctx context.Context, b *breaker.Breaker) *held {
	h := &held{result: make(chan error), done: make(chan error, 1)}
	admitted := make(chan struct{})
	go func() {
		h.done <- b.Do(ctx, "", func(ctx context.Context) error {
			close(admitted)
			select {
			case err := <-h.result:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	select {
	case <-admitted:
		return h
	case err := <-h.done:
		if errors.Is(err, breaker.ErrOpen) {
			return nil
		}
		h.done <- err
		return h
	}
}

func (h *held) finish(result error) {
	h.result <- result
	<-h.done
}

// eachScope runs test on a shared breaker on both servers, and on a local one.
func eachScope(t *testing.T, cfg breaker.Config, test func(*testing.T, *breaker.Breaker)) {
	t.Helper()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) { test(t, newBreaker(t, s.Kit(), cfg)) })
	t.Run("local", func(t *testing.T) {
		local := cfg
		local.Scope = breaker.Local
		test(t, newBreaker(t, redistest.Embedded(t).Kit(), local))
	})
}
