package readmodel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// batchRows is small enough that Redis's other clients hardly wait for a script.
	batchRows  = 256
	batchBytes = 1 << 20
	// queueRows go in one pipeline, so that Redis seldom waits for the feed.
	queueRows = 4 * batchRows
)

// saveEvery spaces out checkpoints, which a busy log would otherwise ask for with every batch.
const saveEvery = 100 * time.Millisecond

// change is a write on its way from a feed's source to Redis.
type change[T any] struct {
	write
	row    *T     // the new row, if it is needed for evictions or has gaps
	gaps   []int  // columns that the log left out as unchanged
	origin string // the id of the row that has their values
}

// commit is a place from which the source can carry on.
type commit struct {
	cursor   string
	position uint64
	at       time.Time // when the database committed; zero if it is idle
}

// queue lets a source read on while Redis works on the batch before. It holds
// one batch, so memory stays flat however large a snapshot or transaction is.
type queue[T any] struct {
	ctx        context.Context
	wake, room chan struct{}
	saved      atomic.Pointer[string] // the cursor of the stored checkpoint

	mu      sync.Mutex
	changes []change[T]
	bytes   int
	commit  *commit
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func (q *queue[T]) full() bool { return len(q.changes) >= queueRows || q.bytes >= batchBytes }

func (q *queue[T]) add(c change[T]) error {
	q.mu.Lock()
	for q.full() {
		q.mu.Unlock()
		signal(q.wake)
		select {
		case <-q.room:
		case <-q.ctx.Done():
			return context.Cause(q.ctx)
		}
		q.mu.Lock()
	}
	q.changes, q.bytes = append(q.changes, c), q.bytes+c.size
	if len(q.changes) == batchRows { // Redis may be idle
		signal(q.wake)
	}
	q.mu.Unlock()
	return nil
}

// mark records a commit after the changes so far. Those that are still queued go out at once.
func (q *queue[T]) mark(c commit) error {
	q.mu.Lock()
	if c.at.IsZero() && q.commit != nil {
		c.at = q.commit.at // the source is idle, but Redis has yet to catch up
	}
	q.commit = &c
	q.mu.Unlock()
	signal(q.wake)
	return context.Cause(q.ctx)
}

// take empties the queue, and gives it the spare slice to fill next.
func (q *queue[T]) take(spare []change[T]) ([]change[T], *commit) {
	clear(spare)
	q.mu.Lock()
	changes, last := q.changes, q.commit
	q.changes, q.bytes, q.commit = spare[:0], 0, nil
	q.mu.Unlock()
	signal(q.room)
	return changes, last
}

// pump runs source, and writes what it queues. When it returns all of that is
// written, unless writing failed. A pump that is live also looks for losses.
func (s *session[K, T]) pump(ctx context.Context, live bool, source func(context.Context, *queue[T]) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	q := &queue[T]{ctx: ctx, wake: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	q.saved.Store(new(string(s.checkpoint.Cursor)))
	ended, drained := make(chan struct{}), make(chan error, 1)
	go func() {
		err := s.drain(ctx, q, live, ended)
		cancel(err)
		drained <- err
	}()
	defer func() {
		close(ended)
		if failure := <-drained; failure != nil {
			err = failure
		}
	}()
	return source(ctx, q)
}

func (s *session[K, T]) drain(ctx context.Context, q *queue[T], live bool, ended <-chan struct{}) (err error) {
	beat := time.NewTicker(s.beat())
	defer beat.Stop()
	var changes []change[T]
	var saveDue <-chan time.Time // set while the checkpoint is ahead of the stored one
	for last := false; !last && err == nil; {
		var save, audit bool
		select {
		case <-q.wake:
		case <-saveDue:
			save = true
		case <-beat.C:
			audit = live
		case <-ended:
			last = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		var reached *commit
		changes, reached = q.take(changes)
		if err := s.apply(ctx, changes); err != nil {
			return err
		}
		if reached != nil {
			if s.reach(reached); saveDue == nil {
				saveDue = time.After(saveEvery)
			}
		}
		switch {
		case audit:
			if err = s.audit(ctx); err == nil {
				err = s.settle(ctx)
			}
		case save || last && saveDue != nil:
			if saveDue, err = nil, s.save(ctx); err == nil {
				q.saved.Store(new(string(s.checkpoint.Cursor)))
			}
		}
	}
	return err
}

func (s *session[K, T]) reach(c *commit) {
	s.checkpoint.Cursor, s.checkpoint.Position, s.checkpoint.Lag = []byte(c.cursor), c.position, 0
	if s.caughtUp = cmp.Or(c.at, time.Now()); !c.at.IsZero() {
		s.checkpoint.Lag = max(0, time.Since(c.at))
	}
}
