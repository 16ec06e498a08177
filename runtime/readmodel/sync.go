package readmodel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// errListing marks the errors of the user's iterators.
var errListing = errors.New("listing")

// Change is a row that an incremental sync found changed.
type Change[T any] struct {
	// Row is the row as it is now. Of a deleted one only the key and the version are read.
	Row T
	// Deleted removes the row.
	Deleted bool
	// Cursor, unless it is "", is where a later sync can start once this change and all before it are applied.
	Cursor string
}

// Sync says how to poll for a model's rows. It needs All, Changes or both.
type Sync[T any] struct {
	// All lists every row. Once it has ended without an error, the other rows are removed.
	All func(ctx context.Context) iter.Seq2[T, error]
	// AllEvery is the time from the start of one full sync to the next. Zero is an hour.
	AllEvery time.Duration
	// Changes lists the changes after a cursor. From the cursor "" it lists every row.
	Changes func(ctx context.Context, cursor string) iter.Seq2[Change[T], error]
	// ChangesEvery is the time from the start of one incremental sync to the next. Zero is 10 s.
	ChangesEvery time.Duration
	// Evict is as in [Capture].
	Evict func(ctx context.Context, row T) error
}

// Sync polls for the model's rows on a schedule, which restarts do not disturb.
// Call it on every instance; one is elected to do the work. It returns as
// [Store.Capture] does.
func (s *Store[K, T]) Sync(ctx context.Context, plan Sync[T]) error {
	if plan.All == nil && plan.Changes == nil || plan.AllEvery < 0 || plan.ChangesEvery < 0 {
		return s.wrap(Stopf("a Sync needs All or Changes, and intervals that are not negative"))
	}
	plan.AllEvery, plan.ChangesEvery = cmp.Or(plan.AllEvery, time.Hour), cmp.Or(plan.ChangesEvery, 10*time.Second)
	f := &feed[K, T]{Store: s, kind: "sync", evict: plan.Evict}
	f.work = func(ctx context.Context, s *session[K, T]) error { return s.poll(ctx, plan) }
	return f.run(ctx)
}

// Rebuild makes one full sync from rows, which must query only once it is ranged
// over. It fails with [ErrBusy] while a feed is running.
func (s *Store[K, T]) Rebuild(ctx context.Context, rows iter.Seq2[T, error]) error {
	f := &feed[K, T]{Store: s, kind: "sync"}
	f.work = func(ctx context.Context, s *session[K, T]) error {
		if err := s.start(ctx); err != nil {
			return err
		}
		return s.syncAll(ctx, func(context.Context) iter.Seq2[T, error] { return rows })
	}
	return s.wrap(f.whileOpen(ctx, func(ctx context.Context) error { return f.attempt(ctx, new(true)) }))
}

func (s *session[K, T]) start(ctx context.Context) error {
	if s.unusable == nil {
		return nil
	}
	return s.reset(ctx, s.unusable)
}

// A chore is work that recurs.
type chore struct {
	due   time.Time
	every time.Duration
	pause time.Duration // before the last retry
	do    func() error
}

func newChore(last time.Time, every time.Duration, do func() error) *chore {
	if now := time.Now(); last.After(now) { // another leader's clock was ahead
		last = now
	}
	return &chore{due: last.Add(every), every: every, do: do}
}

func (s *session[K, T]) poll(ctx context.Context, plan Sync[T]) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	if s.unusable != nil && plan.All == nil { // the changes from the cursor "" must do a full sync's mending
		if err := s.nextSync(ctx); err != nil {
			return err
		}
	}
	chores := []*chore{newChore(time.Now(), s.beat(), func() error { return s.audit(ctx) })}
	if plan.All != nil {
		chores = append(chores, newChore(s.checkpoint.Full, plan.AllEvery, func() error { return s.syncAll(ctx, plan.All) }))
	}
	if plan.Changes != nil {
		chores = append(chores, newChore(s.checkpoint.Polled, plan.ChangesEvery, func() error { return s.syncChanges(ctx, plan) }))
	}
	for {
		next := slices.MinFunc(chores, func(a, b *chore) int { return a.due.Compare(b.due) })
		if !hub.Sleep(ctx, time.Until(next.due)) {
			return context.Cause(ctx)
		}
		next.due = time.Now().Add(next.every)
		switch err := next.do(); {
		case err == nil:
			next.pause = 0
		case errors.Is(err, errListing) && ctx.Err() == nil: // the other chores go on meanwhile
			s.complain(ctx, eventRetry, err)
			next.pause = min(max(2*next.pause, firstPause), longestPause, next.every)
			next.due = time.Now().Add(next.pause)
		default:
			return err
		}
	}
}

func (s *session[K, T]) syncAll(ctx context.Context, all func(context.Context) iter.Seq2[T, error]) error {
	began := time.Now().UTC()
	err := s.refill(ctx, stateSweep, func(ctx context.Context, q *queue[T]) error {
		for row, err := range all(ctx) {
			if err != nil {
				return fmt.Errorf("%w all rows: %w", errListing, err)
			}
			if err := s.enqueue(q, row, false); err != nil {
				return err
			}
		}
		return context.Cause(ctx) // an iterator may end quietly when its context does
	})
	if err != nil {
		return err
	}
	s.checkpoint.Full, s.checkpoint.Lag = began, time.Since(began)
	return s.save(ctx)
}

func (s *session[K, T]) syncChanges(ctx context.Context, plan Sync[T]) error {
	began, cursor, position := time.Now().UTC(), string(s.checkpoint.Cursor), s.checkpoint.Position
	err := s.pump(ctx, false, func(ctx context.Context, q *queue[T]) error {
		for c, err := range plan.Changes(ctx, cursor) {
			if err != nil {
				return fmt.Errorf("%w changes: %w", errListing, err)
			}
			if err = s.enqueue(q, c.Row, c.Deleted); err == nil && c.Cursor != "" {
				err = q.mark(commit{cursor: c.Cursor, position: position, at: began})
			}
			if err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	if err == nil && plan.All == nil && s.checkpoint.Polled.IsZero() { // every row has now been listed
		err = s.sweep(ctx, stateSweep)
	}
	if err != nil {
		return err
	}
	s.checkpoint.Polled, s.checkpoint.Lag = began, time.Since(began)
	return s.save(ctx)
}

func (s *session[K, T]) enqueue(q *queue[T], row T, deleted bool) error {
	put, remove := byte(statePut), byte(stateDelete)
	if s.version < 0 {
		put, remove = stateLogPut, stateLogDelete
	}
	state, c := remove, change[T]{}
	if !deleted {
		state, c.row = put, &row
	}
	var err error
	if c.write, err = s.encode(state, &row); err != nil {
		return Stopf("%w", err)
	}
	return q.add(c)
}
