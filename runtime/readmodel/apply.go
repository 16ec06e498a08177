package readmodel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	// evictAgain covers a read that ran between the log showing a commit and
	// the database showing it, and so cached the old row after the first eviction.
	evictAgain = 500 * time.Millisecond
	// evictors run together so that the Kit merges their round trips.
	evictors = 32
)

var eventEvict = hub.Event{Kind: "readmodel.evict", Level: slog.LevelWarn, Message: "a feed's second eviction failed"}

// apply writes one batch of changes.
func (s *session[K, T]) apply(ctx context.Context, changes []change[T]) error {
	if len(changes) == 0 {
		return nil
	}
	touched, err := s.complete(ctx, changes)
	if err != nil {
		return err
	}
	// Evictions come first: after the write a successor would no longer know the old rows.
	if err := s.persist(ctx, func() error { return s.evictAll(ctx, touched) }); err != nil {
		return err
	}
	writes := make([]write, len(changes))
	for i := range changes {
		writes[i] = changes[i].write
	}
	if err := s.write(ctx, writes, false); err != nil {
		return err
	}
	s.evictLater(ctx, touched)
	return nil
}

// complete fills the gaps in changed rows from the rows that they replace. If
// there are evictions to make, it returns the old and the new rows.
func (s *session[K, T]) complete(ctx context.Context, changes []change[T]) (touched []*T, err error) {
	latest, err := s.oldRows(ctx, changes)
	if latest == nil {
		return nil, err
	}
	for i := range changes {
		c := &changes[i]
		if c.gaps != nil {
			if err := s.fill(c, latest[c.origin]); err != nil {
				return nil, err
			}
		}
		for _, row := range [...]*T{latest[c.id], c.row} {
			if row != nil && s.evict != nil {
				touched = append(touched, row)
			}
		}
		if c.args[0][0] == stateCheck {
			c.row = nil
		}
		latest[c.id] = c.row
	}
	return touched, nil
}

// oldRows reads the stored rows that changes need. It returns nil if they need none.
func (s *session[K, T]) oldRows(ctx context.Context, changes []change[T]) (map[string]*T, error) {
	var ids []string
	for i := range changes {
		if s.evict != nil {
			ids = append(ids, changes[i].id)
		}
		if changes[i].gaps != nil {
			ids = append(ids, changes[i].origin)
		}
	}
	if ids == nil {
		return nil, nil
	}
	var rows []*T
	err := s.persist(ctx, func() (err error) {
		rows, err = s.fetch(ctx, ids, make([]T, len(ids)))
		return err
	})
	if rows == nil { // rows that an older build left undecodable count as missing
		return nil, err
	}
	byID := make(map[string]*T, len(ids))
	for i, id := range ids {
		byID[id] = rows[i]
	}
	return byID, nil
}

func (s *session[K, T]) fill(c *change[T], origin *T) (err error) {
	defer func(position uint64) { c.position = position }(c.position)
	switch {
	case origin == nil && c.origin == c.id && s.version >= 0:
		// A dual write has deleted the row already; if it has not, the check finds it lost.
		c.write = s.mark(stateCheck, c.id)
		return nil
	case origin == nil || s.applied[s.partitionOf(c.origin)] >= c.position:
		return Rebuildf("the log leaves out the unchanged column %s, and the model no longer has it", s.names[c.gaps[0]])
	}
	for _, column := range c.gaps {
		s.columns[column].copy(c.row, origin)
	}
	c.write, err = s.encode(stateLogPut, c.row)
	return err
}

func (s *session[K, T]) evictAll(ctx context.Context, rows []*T) error {
	var next atomic.Int64
	var running sync.WaitGroup
	errs := make([]error, min(evictors, len(rows)))
	for w := range errs {
		running.Go(func() {
			defer func() {
				if p := recover(); p != nil {
					errs[w] = Stopf("Evict panicked: %v", p)
				}
			}()
			for i := next.Add(1); i <= int64(len(rows)) && errs[w] == nil; i = next.Add(1) {
				errs[w] = s.evict(ctx, *rows[i-1])
			}
		})
	}
	running.Wait()
	for _, err := range errs {
		if err != nil {
			return fmt.Errorf("evicting: %w", err)
		}
	}
	return nil
}

func (s *session[K, T]) evictLater(ctx context.Context, rows []*T) {
	if len(rows) == 0 {
		return
	}
	s.hub.Go(func(life context.Context) {
		if !hub.Sleep(life, evictAgain) {
			return
		}
		// It outlives the feed, but must not hold up the Kit's Close.
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		if err := s.evictAll(ctx, rows); err != nil && ctx.Err() == nil && !errors.Is(err, hub.ErrDown) {
			s.hub.Report(eventEvict, s.name, err)
		}
	})
}
