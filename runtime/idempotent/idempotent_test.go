package idempotent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var counting = idempotent.Config{MaxFailures: idempotent.Rate{Count: 2, Per: time.Hour}}

// eachWay runs test on both servers, with and without the pending step that counting failures adds.
func eachWay(t *testing.T, test func(*testing.T, *redistest.Server, idempotent.Config)) {
	t.Parallel()
	for name, cfg := range map[string]idempotent.Config{"plain": {}, "counting": counting} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.Each(t, func(t *testing.T, s *redistest.Server) { test(t, s, cfg) })
		})
	}
}

func TestLifeOfARequest(t *testing.T) {
	eachWay(t, func(t *testing.T, s *redistest.Server, cfg idempotent.Config) {
		m, other, b := newMethod(t, s.Kit(), cfg), newMethod(t, s.Kit(), cfg), new(bank)
		wantState(t, other, idempotent.None)
		finish := start(t, m, failWith(errDeclined))
		wantState(t, other, idempotent.Processing)
		if err := finish(); !errors.Is(err, errDeclined) {
			t.Fatal(err)
		}
		if status := wantState(t, other, idempotent.Failed); status.Reason != errDeclined.Error() || time.Since(status.Since).Abs() > time.Minute {
			t.Errorf("got %+v", status)
		}
		wantReceipt(t, other, b, 1)
		wantReceipt(t, m, b, 1)
		if status := wantState(t, m, idempotent.Succeeded); status.Result.Number != 1 {
			t.Errorf("got %+v", status)
		}
		if keys := redistest.KeysWithoutExpiry(t, s.Client()); len(keys) > 0 {
			t.Errorf("%q never expire", keys)
		}
	})
}

func raceRepeats(t *testing.T, s *redistest.Server, cfg idempotent.Config) {
	var (
		banks   [20]bank
		callers sync.WaitGroup
	)
	for range 3 {
		m := newMethod(t, s.Kit(), cfg)
		for i := range 5 * len(banks) {
			callers.Go(func() {
				id := i % len(banks)
				got, err := m.Call(t.Context(), idempotent.Request{ID: fmt.Sprint(id), By: "ann"}, func(context.Context) (*receipt, error) {
					time.Sleep(10 * time.Millisecond)
					return &receipt{int64(100*id) + banks[id].charges.Add(1)}, nil
				})
				if err != nil || got.Number != int64(100*id+1) {
					t.Errorf("request %d: got %v, %v", id, got, err)
				}
			})
		}
	}
	callers.Wait()
}

func TestConcurrentRepeatsRunOnce(t *testing.T) { eachWay(t, raceRepeats) }

func TestCluster(t *testing.T) {
	t.Parallel()
	raceRepeats(t, redistest.Cluster(t), counting)
}

func TestWaitingRepeat(t *testing.T) {
	eachWay(t, func(t *testing.T, s *redistest.Server, cfg idempotent.Config) {
		m, b := newMethod(t, s.Kit(), cfg), new(bank)
		finish := start(t, m, failWith(errDeclined))
		hurried, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		if _, err := m.Call(hurried, order, b.charge); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a repeat whose context ends: got %v", err)
		}
		wantState(t, m, idempotent.Processing)

		var first sync.WaitGroup
		defer first.Wait()
		first.Go(func() {
			time.Sleep(30 * time.Millisecond)
			_ = finish()
		})
		wantReceipt(t, m, b, 1) // it takes over from the call that fails
	})
}

func TestSameIDWithOtherArguments(t *testing.T) {
	eachWay(t, func(t *testing.T, s *redistest.Server, cfg idempotent.Config) {
		m, b := newMethod(t, s.Kit(), cfg), new(bank)
		mismatch := func() {
			t.Helper()
			wantRefusal(t, m, idempotent.Request{ID: order.ID, By: order.By, Args: []any{101}}, idempotent.ErrMismatch)
			wantRefusal(t, m, idempotent.Request{ID: order.ID, By: "bob", Args: order.Args}, idempotent.ErrMismatch)
		}
		finish := start(t, m, failWith(errDeclined))
		mismatch()
		_ = finish()
		mismatch()
		wantReceipt(t, m, b, 1)
		mismatch()
	})
}

func TestArgumentsMatchAcrossADeployThatAddsAField(t *testing.T) {
	t.Parallel()
	type before struct {
		Cents int
		to    string
	}
	type after struct {
		Note  string
		to    string
		Cents int
	}
	m, b := newMethod(t, redistest.Embedded(t).Kit(), idempotent.Config{}), new(bank)
	with := func(arg any) idempotent.Request { return idempotent.Request{ID: "x", Args: []any{arg}} }
	for _, arg := range []any{&before{1, "bob"}, &after{Cents: 1, to: "bob"}} {
		if got, err := m.Call(t.Context(), with(arg), b.charge); err != nil || got.Number != 1 {
			t.Fatalf("%T: got %v, %v", arg, got, err)
		}
	}
	for _, arg := range []any{&after{Cents: 1, to: "bob", Note: "x"}, &before{1, "eve"}, &before{to: "bob"}, (*before)(nil)} {
		wantRefusal(t, m, with(arg), idempotent.ErrMismatch)
	}
}

func TestHowACallEnds(t *testing.T) {
	t.Parallel()
	for err, want := range map[error]idempotent.State{
		errDeclined:                            idempotent.Failed,
		&breaker.Error{Name: "TimeoutService"}: idempotent.Failed,
		context.DeadlineExceeded:               idempotent.Unknown,
		context.Canceled:                       idempotent.Unknown,
		io.ErrUnexpectedEOF:                    idempotent.Unknown,
		errors.New("read tcp: i/o timeout"):    idempotent.Unknown,
		rediskit.ErrUnavailable:                idempotent.Unknown,
	} {
		m := newMethod(t, redistest.Embedded(t).Kit(), idempotent.Config{})
		if _, got := m.Call(t.Context(), order, failWith(err)); got != err { //nolint:errorlint // it is passed on as it is
			t.Errorf("got %v, want %v", got, err)
		}
		wantState(t, m, want)
	}
}

func TestSuccessIsRecordedThoughTheCallerLeft(t *testing.T) {
	t.Parallel()
	m, b := newMethod(t, redistest.Embedded(t).Kit(), idempotent.Config{}), new(bank)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := m.Call(ctx, order, func(ctx context.Context) (*receipt, error) {
		cancel()
		return b.charge(ctx)
	})
	must(t, err)
	wantReceipt(t, m, b, 1)
}

func TestPanicIsUnknownUntilResolved(t *testing.T) {
	eachWay(t, func(t *testing.T, s *redistest.Server, cfg idempotent.Config) {
		cfg.TTL = time.Hour
		m, b := newMethod(t, s.Kit(), cfg), new(bank)
		crash := func() {
			defer func() {
				if p := recover(); p != "boom" {
					t.Fatalf("recovered %v", p)
				}
				wantRefusal(t, m, order, idempotent.ErrUnknown)
			}()
			_, _ = m.Call(t.Context(), order, func(context.Context) (*receipt, error) { panic("boom") })
		}
		crash()
		if ttl := s.Client().TTL(t.Context(), recordKey).Val(); ttl < 29*24*time.Hour {
			t.Errorf("it waits only %v to be resolved", ttl)
		}
		must(t, m.Resolve(t.Context(), order.ID, nil, errDeclined))
		crash() // it ran again
		must(t, m.Resolve(t.Context(), order.ID, &receipt{77}, nil))
		wantReceipt(t, m, b, 77)
		for _, id := range []string{order.ID, "never seen"} {
			if err := m.Resolve(t.Context(), id, nil, errDeclined); !errors.Is(err, idempotent.ErrNotUnknown) {
				t.Errorf("resolving %s: got %v", id, err)
			}
		}
		wantReceipt(t, m, b, 77)
	})
}

func TestRecordExpires(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		m, b := newMethod(t, s.Kit(), idempotent.Config{TTL: 20 * time.Millisecond}), new(bank)
		finish := start(t, m, b.charge)
		time.Sleep(60 * time.Millisecond)
		wantState(t, m, idempotent.Processing)
		must(t, finish())
		awaitState(t, m, idempotent.None)
		wantReceipt(t, m, b, 2)
	})
}

func TestFailuresAreCountedForEachCaller(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		m, other, b := newMethod(t, s.Kit(), counting), newMethod(t, s.Kit(), counting), new(bank)
		wantReceipt(t, m, b, 1)
		for i, err := range []error{errDeclined, breaker.ErrOpen, context.DeadlineExceeded, errDeclined} {
			if _, got := m.Call(t.Context(), idempotent.Request{ID: fmt.Sprint(i), By: "ann"}, failWith(err)); !errors.Is(got, err) {
				t.Fatalf("got %v, want %v", got, err)
			}
		}
		if n, err := other.Failures(t.Context(), "ann"); n != 2 {
			t.Errorf("got %d, %v", n, err)
		}
		_, err := other.Call(t.Context(), idempotent.Request{ID: "new", By: "ann"}, b.charge)
		if refusal, ok := errors.AsType[*idempotent.FailuresError](err); !ok || refusal.RetryAfter < 55*time.Minute || refusal.RetryAfter > time.Hour {
			t.Errorf("got %v", err)
		}
		wantReceipt(t, other, b, 1) // a repeat of a success is no new work
		_, err = other.Call(t.Context(), idempotent.Request{ID: "bob's", By: "bob"}, b.charge)
		must(t, err)
	})
}

func TestFailuresLapse(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		m, b := newMethod(t, s.Kit(), idempotent.Config{MaxFailures: idempotent.Rate{Count: 1, Per: 200 * time.Millisecond}}), new(bank)
		_, _ = m.Call(t.Context(), order, failWith(errDeclined))
		redistest.Eventually(t, "refusals do not keep the caller out", func() bool {
			_, err := m.Call(t.Context(), order, b.charge)
			return err == nil
		})
	})
}

func TestResultThatCannotBeStoredNeverRunsAgain(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	m, err := idempotent.New[any](kit, "Odd", idempotent.Config{Durability: idempotent.Memory})
	must(t, err)
	for id, result := range map[string]any{"NaN": math.NaN(), "large": strings.Repeat("x", 8<<20)} {
		for _, want := range []error{nil, idempotent.ErrResultLost} {
			_, err := m.Call(t.Context(), idempotent.Request{ID: id}, func(context.Context) (any, error) { return result, nil })
			if !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", id, err, want)
			}
		}
	}
	if n := redistest.Events(kit, "idempotent.unstored"); n != 2 {
		t.Errorf("%d reports", n)
	}
}

func TestTransaction(t *testing.T) {
	t.Parallel()
	for outcome, want := range map[error]idempotent.State{nil: idempotent.Succeeded, errDeclined: idempotent.Unknown} {
		m, b := newMethod(t, redistest.Embedded(t).Kit(), idempotent.Config{}), new(bank)
		_ = rediskit.Transaction(t.Context(), func(ctx context.Context) error {
			for range 2 { // the repeat does not wait for its own commit
				must(t, rediskit.Transaction(ctx, func(ctx context.Context) error {
					_, err := m.Call(ctx, order, b.charge)
					return err
				}))
			}
			wantState(t, m, idempotent.Processing)
			return outcome
		})
		if wantState(t, m, want); b.charges.Load() != 1 {
			t.Errorf("%d charges", b.charges.Load())
		}
	}
}

func TestFailureInATransactionIsRecordedAtOnce(t *testing.T) {
	t.Parallel()
	m := newMethod(t, redistest.Embedded(t).Kit(), idempotent.Config{})
	_ = rediskit.Transaction(t.Context(), func(ctx context.Context) error {
		_, err := m.Call(ctx, order, failWith(errDeclined))
		wantState(t, m, idempotent.Failed)
		return err
	})
}

func TestTransactionWhoseEndIsNotSeen(t *testing.T) {
	t.Parallel()
	m, b := newMethod(t, redistest.Embedded(t).Kit(), idempotent.Config{}), new(bank)
	charge := func(ctx context.Context) error {
		_, err := m.Call(rediskit.Binding{}.Bound().Apply(ctx), order, b.charge)
		return err
	}
	if err := charge(t.Context()); !errors.Is(err, idempotent.ErrInTransaction) {
		t.Errorf("got %v", err)
	}
	must(t, rediskit.Transaction(t.Context(), charge))
	wantReceipt(t, m, b, 1)
}

// Records outlive a release, so this one must always be read.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	const digest = "0bf0827f126003740d57437e6306b0921f526be7420905d2f1818b9ed610921a"
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		m, client, b := newMethod(t, s.Kit(), counting), s.Client(), new(bank)
		_, _ = m.Call(t.Context(), order, failWith(errDeclined))
		wantReceipt(t, m, b, 1)
		if got := client.Get(t.Context(), recordKey).Val(); !regexp.MustCompile(`^1 succeeded \S{11} ` + digest + ` \d{13} 0 {"Number":1}$`).MatchString(got) {
			t.Errorf("the record is %q", got)
		}
		if client.ZCard(t.Context(), "test:~failures:Charge:ann").Val() != 1 {
			t.Errorf("the keys are %q", client.Keys(t.Context(), "*").Val())
		}
		client.Set(t.Context(), recordKey, "1 succeeded aaaaaaaaaaa "+digest+` 1700000000000 0 {"Number":9, "Added":true}`, 0)
		wantReceipt(t, m, b, 9)

		client.Set(t.Context(), recordKey, "2 of a later release", 0)
		if _, err := m.Call(t.Context(), order, b.charge); err == nil || b.charges.Load() != 1 {
			t.Errorf("got %v after %d charges", err, b.charges.Load())
		}
	})
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	for want, cfg := range map[string]idempotent.Config{
		"TTL is 24ns":             {TTL: 24},
		"MaxFailures is 0 per 1h": {MaxFailures: idempotent.Rate{Per: time.Hour}},
		"MaxFailures is 5 per 0s": {MaxFailures: idempotent.Rate{Count: 5}},
		"durability is 7":         {Durability: 7},
	} {
		if _, err := idempotent.New[int](kit, "x", cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	m, b := newMethod(t, kit, idempotent.Config{}), new(bank)
	wantRefusal(t, m, idempotent.Request{}, idempotent.ErrNoID)
	if _, err := m.Call(t.Context(), idempotent.Request{ID: "x", Args: []any{func() {}}}, b.charge); err == nil {
		t.Error("a function was compared")
	}
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	client := redistest.Embedded(t).Client()
	trips := redistest.CountTrips(client)
	m, b := newMethod(t, redistest.Kit(t, client), idempotent.Config{}), new(bank)
	_, err := m.Call(t.Context(), idempotent.Request{ID: "loads the scripts"}, b.charge)
	must(t, err)
	for _, want := range []int64{2, 1} {
		trips.Store(0)
		if wantReceipt(t, m, b, 2); trips.Load() != want {
			t.Errorf("%d round trips, want %d", trips.Load(), want)
		}
	}
}
