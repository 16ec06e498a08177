package readmodel

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

var (
	// ErrStopped matches the error of a feed that cannot go on until a setting,
	// the table or the struct is changed.
	ErrStopped = errors.New("the feed has stopped")
	// ErrRebuild is for a [Source] whose log cannot bring the model up to date.
	ErrRebuild = errors.New("the model must be rebuilt")
	// ErrBusy means that another feed is running on the model.
	ErrBusy = errors.New("another feed is running")

	errDeposed = errors.New("another instance took over, or Redis lost data")
	errClosed  = errors.New("the Kit has closed")
)

// Stopf formats an error that matches ErrStopped.
func Stopf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrStopped, fmt.Errorf(format, args...))
}

// Rebuildf formats an error that matches ErrRebuild.
func Rebuildf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRebuild, fmt.Errorf(format, args...))
}

var (
	//go:embed lead.lua
	leadSource string
	leadScript = hub.NewScript(leadSource).Repeatable()

	eventElected = hub.Event{Kind: "readmodel.elected", Level: slog.LevelInfo, Message: "this instance now runs the feed"}
	eventRebuild = hub.Event{Kind: "readmodel.rebuild", Level: slog.LevelWarn, Message: "the feed is rebuilding the model"}
	eventRetry   = hub.Event{Kind: "readmodel.retry", Level: slog.LevelWarn, Message: "the feed failed and will try again"}
	eventStopped = hub.Event{Kind: "readmodel.stopped", Level: slog.LevelError, Message: "the feed has stopped"}
)

const firstPause, longestPause = 50 * time.Millisecond, 30 * time.Second

// feed is one instance's candidacy to fill a model.
type feed[K comparable, T any] struct {
	*Store[K, T]
	kind  string // a checkpoint of another kind of feed is of no use
	token string
	evict func(context.Context, T) error
	work  func(context.Context, *session[K, T]) error
}

// beat is how often a feed renews its lease, or asks for it, and looks for losses.
func (s *Store[K, T]) beat() time.Duration { return s.config.Takeover / 5 }

// whileOpen runs body with a context that also ends when the Kit closes, which
// then waits for it.
func (f *feed[K, T]) whileOpen(ctx context.Context, body func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan struct{})
	defer close(done)
	watching := f.hub.Go(func(life context.Context) {
		defer context.AfterFunc(life, func() { cancel(errClosed) })()
		<-done
	})
	if !watching {
		return errClosed
	}
	f.token = lease.Token()
	defer f.lead(context.WithoutCancel(ctx), 0) //nolint:errcheck // the lease lapses anyway
	return body(ctx)
}

// run does the work whenever this instance leads, until ctx ends or the work cannot go on.
func (f *feed[K, T]) run(ctx context.Context) error {
	return f.wrap(f.whileOpen(ctx, func(ctx context.Context) error {
		for leading, pause := false, firstPause; ; {
			started := hub.Uptime()
			err := f.attempt(ctx, &leading)
			if hub.Uptime()-started > 2*pause+f.beat() {
				pause = firstPause // it had been going well
			}
			wait := f.beat()
			switch {
			case ctx.Err() != nil:
				return nil
			case errors.Is(err, ErrStopped):
				f.complain(ctx, eventStopped, err)
				return err
			case errors.Is(err, hub.ErrUnavailable):
				f.hub.Report(eventRetry, f.name, err)
			case !errors.Is(err, ErrBusy):
				f.complain(ctx, eventRetry, err)
				wait, pause = pause, min(2*pause, longestPause)
			}
			if !hub.Sleep(ctx, wait) {
				return nil
			}
		}
	}))
}

// attempt does the work once, if this instance can take the lead and for as long as it keeps it.
func (f *feed[K, T]) attempt(ctx context.Context, leading *bool) error {
	if err := f.lead(ctx, f.config.Takeover); err != nil {
		*leading = false
		return err
	}
	if !*leading {
		*leading = true
		f.hub.Report(eventElected, f.name, nil)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// An outage ends nothing: the ledger turns away a leader who has been replaced.
	defer lease.Keep(f.beat(), func() bool {
		if errors.Is(f.lead(ctx, f.config.Takeover), ErrBusy) {
			cancel(ErrBusy)
		}
		return ctx.Err() == nil
	}).Release()

	s, err := f.open(ctx)
	if err == nil {
		err = f.work(ctx, s)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (f *feed[K, T]) lead(ctx context.Context, term time.Duration) error {
	reply, err := f.hub.Do(ctx, leadScript.Command([]string{f.leader}, f.token, term.Milliseconds()))
	if err == nil && reply.Value != int64(1) {
		return ErrBusy
	}
	return err
}

// complain reports a failure here, and to whoever asks for the Status.
func (f *feed[K, T]) complain(ctx context.Context, event hub.Event, err error) {
	f.hub.Report(event, f.name, err)
	ledger := f.partitions[0].ledger
	_, _ = f.hub.Do(ctx, hub.Command{Key: ledger, Args: []any{"hset", ledger, "~problem", err.Error()}, Repeatable: true})
}
