package fence

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

const (
	// maxUnsent is how many keys are kept before they collapse to their floors.
	maxUnsent   = 20_000
	replayPause = 50 * time.Millisecond
	// drainLimit keeps Close from waiting for ever on a Redis that stays down.
	drainLimit = 3 * time.Second
)

var (
	eventKept      = hub.Event{Kind: "evict.kept", Level: slog.LevelWarn, Message: "an eviction did not reach Redis and will be replayed"}
	eventReplayed  = hub.Event{Kind: "evict.replayed", Level: slog.LevelInfo, Message: "kept evictions have reached Redis"}
	eventCollapsed = hub.Event{Kind: "evict.collapsed", Level: slog.LevelWarn, Message: "too many evictions are kept; whole methods will be evicted instead"}
)

// unsent is the evictions that Redis has not acknowledged.
type unsent struct {
	any atomic.Bool

	mu        sync.RWMutex
	kept      map[string]*eviction // by key, or by the name of a floor
	floors    int
	replaying bool
}

type eviction struct {
	Target
	writer string
	until  time.Duration // the Uptime up to which the key stays fenced
	whole  bool          // Key names a floor
}

// AnyUnsent reports whether this instance has evictions that Redis lacks.
func (f *Fences) AnyUnsent() bool { return f.unsent.any.Load() }

// Unsent reports whether an eviction of one of these keys or floors has yet to reach Redis.
func (f *Fences) Unsent(keys ...string) bool {
	f.unsent.mu.RLock()
	defer f.unsent.mu.RUnlock()
	return slices.ContainsFunc(keys, func(key string) bool { return f.unsent.kept[key] != nil })
}

func (f *Fences) gauge(context.Context) observe.State {
	f.unsent.mu.RLock()
	defer f.unsent.mu.RUnlock()
	return observe.State{Evictions: len(f.unsent.kept)}
}

func (f *Fences) keep(name string, targets []Target, writer string, delay time.Duration, cause error) {
	f.hub.Report(eventKept, name, cause)
	u := &f.unsent
	u.mu.Lock()
	if u.kept == nil {
		u.kept = map[string]*eviction{}
	}
	for _, t := range targets {
		e := eviction{Target: t, writer: writer, until: hub.Uptime() + delay}
		if u.kept[t.Floor] != nil {
			e = e.widened()
		}
		u.add(e)
	}
	overflow := len(u.kept)-u.floors > maxUnsent
	if overflow {
		u.collapse()
	}
	u.any.Store(true)
	if !u.replaying {
		u.replaying = f.hub.Go(f.replayAll)
	}
	u.mu.Unlock()
	if overflow {
		f.hub.Report(eventCollapsed, name, nil)
	}
}

func (e eviction) widened() eviction {
	e.Target, e.whole = Target{Key: e.Floor, Tag: true, Floor: e.Floor}, true
	return e
}

func (u *unsent) add(e eviction) {
	if earlier := u.kept[e.Key]; earlier != nil {
		e.until = max(e.until, earlier.until)
	} else if e.whole {
		u.floors++
	}
	u.kept[e.Key] = &e
}

func (u *unsent) collapse() {
	kept := u.kept
	u.kept, u.floors = map[string]*eviction{}, 0
	for _, e := range kept {
		u.add(e.widened())
	}
}

func (f *Fences) replayAll(ctx context.Context) {
	for !f.replay(ctx) {
		if !hub.Sleep(ctx, replayPause) {
			return
		}
	}
	f.hub.Report(eventReplayed, "redis", nil)
}

// replay sends the kept evictions once, and reports whether none is left.
func (f *Fences) replay(ctx context.Context) bool {
	u := &f.unsent
	u.mu.RLock()
	kept := slices.Collect(maps.Values(u.kept))
	u.mu.RUnlock()

	var steps []step
	var owners []*eviction
	failed := map[*eviction]bool{}
	for _, e := range kept {
		tags := []string{""}
		if e.whole {
			tags = f.hub.Tags()
		}
		for _, tag := range tags {
			if !f.hub.Node(e.Key + tag).Up() {
				failed[e] = true
				continue
			}
			s := e.eviction(e.writer, e.until-hub.Uptime())
			s.key += tag
			steps, owners = append(steps, s), append(owners, e)
		}
	}
	// In small parts, each of which a server can finish within the timeout.
	const part = 1024
	for from := 0; from < len(steps); from += part {
		for i, r := range f.steps.DoAll(ctx, steps[from:min(from+part, len(steps))]) {
			if r.Err != nil {
				failed[owners[from+i]] = true
			}
		}
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	for _, e := range kept {
		// One that was kept again meanwhile is for a later write, and stays.
		if !failed[e] && u.kept[e.Key] == e {
			delete(u.kept, e.Key)
			if e.whole {
				u.floors--
			}
		}
	}
	if len(u.kept) > 0 {
		return false
	}
	u.kept, u.replaying = nil, false
	u.any.Store(false)
	return true
}

func (f *Fences) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	for f.AnyUnsent() {
		if !hub.Sleep(ctx, replayPause) {
			return fmt.Errorf("%w: some evictions were never sent, so their entries may be stale until they expire", hub.ErrUnavailable)
		}
	}
	return nil
}
