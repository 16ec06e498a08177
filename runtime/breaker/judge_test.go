package breaker_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/session"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

var errDeclined = errors.New("declined")

// countsAs tells from a half-open breaker's next state what call counted as.
func countsAs(t *testing.T, cfg breaker.Config, call func(*breaker.Breaker)) string {
	t.Helper()
	cfg.Scope, cfg.Open = breaker.Local, forever
	b := newBreaker(t, redistest.Embedded(t).Kit(), cfg)
	halfOpen(t, b)
	call(b)
	return map[breaker.State]string{breaker.Closed: "success", breaker.Open: "failure", breaker.HalfOpen: "nothing"}[stateOf(t, b)]
}

func TestWhatAnErrorCountsAs(t *testing.T) {
	t.Parallel()
	cfg := breaker.Config{OK: func(err error) bool { return errors.Is(err, errDeclined) }}
	for err, want := range map[error]string{
		errBroken:                "failure",
		context.DeadlineExceeded: "failure",
		context.Canceled:         "failure", // not by the caller
		sql.ErrNoRows:            "success",
		wire.ErrMissing:          "success",
		geo.ErrRange:             "success",
		session.ErrNotFound:      "success",
		readmodel.ErrNotFound:    "success",
		discovery.ErrClosed:      "nothing", // or an instance that shuts down would open it for all
		errDeclined:              "success",
		breaker.ErrOpen:          "nothing",
		ratelimit.ErrLimited:     "nothing",
	} {
		if got := countsAs(t, cfg, func(b *breaker.Breaker) { repeat(t, b, 1, fmt.Errorf("query: %w", err)) }); got != want {
			t.Errorf("%v counts as %s, want %s", err, got, want)
		}
	}
}

func TestWhatTheCallersContextCountsAs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, want string
		deadline   time.Duration
		cancels    bool
	}{
		{"cancelled", "nothing", forever, true},
		{"deadline met in the call", "failure", 300 * time.Millisecond, false},
		{"deadline over before the call", "nothing", -1, false},
	} {
		got := countsAs(t, breaker.Config{}, func(b *breaker.Breaker) {
			ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
			defer cancel()
			_ = b.Do(ctx, "", func(context.Context) error {
				if c.cancels {
					cancel()
				}
				<-ctx.Done()
				return errBroken // drivers do not always return the context's error
			})
		})
		if got != c.want {
			t.Errorf("%s counts as %s, want %s", c.name, got, c.want)
		}
	}
}

func TestPanicIsAFailureAndGoesOn(t *testing.T) {
	t.Parallel()
	eachScope(t, breaker.Config{Failures: 1, Open: forever}, func(t *testing.T, b *breaker.Breaker) {
		defer func() {
			if p := recover(); p != "boom" {
				t.Errorf("recovered %v", p)
			}
			wantRefusal(t, b)
		}()
		_ = b.Do(t.Context(), "", func(context.Context) error { panic("boom") })
	})
}

func TestSlowCallIsAFailureButKeepsItsResult(t *testing.T) {
	t.Parallel()
	got := countsAs(t, breaker.Config{Slow: time.Millisecond}, func(b *breaker.Breaker) {
		n, err := breaker.Call(t.Context(), b, "", func(context.Context) (int, error) {
			time.Sleep(moment)
			return 7, nil
		})
		if n != 7 || err != nil {
			t.Errorf("got %d, %v", n, err)
		}
	})
	if got != "failure" {
		t.Errorf("it counts as %s", got)
	}
	if got := countsAs(t, breaker.Config{Slow: forever}, func(b *breaker.Breaker) { repeat(t, b, 1, nil) }); got != "success" {
		t.Errorf("a quick call counts as %s", got)
	}
}

func TestTimeoutShowsInTheDriversOwnError(t *testing.T) {
	t.Parallel()
	b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Scope: breaker.Local, Timeout: moment})
	for cause, timedOut := range map[error]bool{errBroken: true, sql.ErrNoRows: false} {
		err := b.Do(t.Context(), "", func(ctx context.Context) error {
			<-ctx.Done()
			return cause
		})
		if !errors.Is(err, cause) || errors.Is(err, context.DeadlineExceeded) != timedOut {
			t.Errorf("%v became %v", cause, err)
		}
	}
}

func TestTimeoutEndsTheCallsContext(t *testing.T) {
	t.Parallel()
	got := countsAs(t, breaker.Config{Timeout: moment}, func(b *breaker.Breaker) {
		if err := redistest.Receive(t, hold(t.Context(), b).done); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	if got != "failure" {
		t.Errorf("it counts as %s", got)
	}
}
