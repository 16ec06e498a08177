package cache

import (
	"context"
	"sync"
	"time"
)

// turn lets one caller at a time load a key that cannot be leased.
type turn struct {
	key     string
	seat    chan struct{}
	callers int // guarded by turns.mu

	// The latest load, guarded by seat. Redis cannot vouch for its value, so it
	// only serves callers who arrived before it began.
	began       time.Duration
	outcome     outcome
	fingerprint uint64
}

type turns struct {
	mu    sync.Mutex
	byKey map[string]*turn
}

// take waits for the key's turn, or returns nil if ctx ends first.
func (ts *turns) take(ctx context.Context, key string) *turn {
	ts.mu.Lock()
	t := ts.byKey[key]
	if t == nil {
		if ts.byKey == nil {
			ts.byKey = map[string]*turn{}
		}
		t = &turn{key: key, seat: make(chan struct{}, 1)}
		ts.byKey[key] = t
	}
	t.callers++
	ts.mu.Unlock()

	select {
	case t.seat <- struct{}{}:
		return t
	case <-ctx.Done():
		ts.leave(t)
		return nil
	}
}

// pass hands the turn to the caller who has waited longest.
func (ts *turns) pass(t *turn) {
	<-t.seat
	ts.leave(t)
}

func (ts *turns) leave(t *turn) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.callers--; t.callers == 0 {
		delete(ts.byKey, t.key)
	}
}
