// Package writebehind acknowledges writes once they are on a Redis Stream, and
// applies them to their sink later.
//
// A [Queue] orders the calls of one or more [Method]s by key. One instance at a
// time flushes it, under a lease. A call leaves the queue only after it was
// applied or became a dead letter, so a killed process loses nothing, and the
// call that it was applying is applied again. A [View] lays the queued values
// over the sink, for reads.
package writebehind

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	// ErrFull means that the queue is at its bound. The call was not queued.
	ErrFull = call.NewRefusal("writebehind: the queue is full")
	// ErrNotDurable means that Redis has no append-only file or may evict the queue. The call was not queued.
	ErrNotDurable = durable.ErrNotDurable
	// ErrStuck ends a wait for queued calls that make no progress. They stay queued.
	ErrStuck = call.NewRefusal("writebehind: the queued calls are not being applied")
	// ErrDeadLetters means that calls which a flush waited for became dead letters.
	ErrDeadLetters = errors.New("writebehind: calls failed for good and became dead letters")

	eventRetry   = hub.Event{Kind: "writebehind.retry", Level: slog.LevelWarn, Message: "a queued call failed and will be tried again"}
	eventDead    = hub.Event{Kind: "writebehind.dead", Level: slog.LevelError, Message: "a queued call failed for good and is now a dead letter"}
	eventUnknown = hub.Event{Kind: "writebehind.unknown", Level: slog.LevelWarn, Message: "a queued call is left for a build that knows it"}
	eventFull    = hub.Event{Kind: "writebehind.full", Level: slog.LevelError, Message: "a write was refused because its queue is full"}
	eventFailed  = hub.Event{Kind: "writebehind.failed", Level: slog.LevelWarn, Message: "a queue could not be read or flushed"}
)

// Queue is a stream of calls, which are applied in order for each key. It is safe for concurrent use.
type Queue struct {
	hub  *hub.Hub
	name string
	keys []string
	timing

	enqueues  *hub.Batcher[queued, string]
	lookups   *hub.Batcher[string, string]
	overtakes *hub.Batcher[overtake, overtake]

	mu      sync.Mutex // serializes changes to methods
	methods atomic.Pointer[roster]
	wakeup  chan struct{}
	wrote   atomic.Bool // so Close has something to drain
}

// Open returns the Kit's queue with this name, without waiting for Redis.
func Open(kit *rediskit.Kit, name string) (*Queue, error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "writebehind", name); err != nil {
		return nil, err
	}
	if h.OnRing() {
		return nil, fmt.Errorf("writebehind: %s: a redis.Ring moves keys between shards, which would strand queued calls; use a Kit on one server, Sentinel or a Cluster", name)
	}
	return hub.Shared(h, name, func() *Queue { return newQueue(h, name) }), nil
}

func newQueue(h *hub.Hub, name string) *Queue {
	q := &Queue{hub: h, name: name, timing: defaultTiming, wakeup: make(chan struct{}, 1)}
	q.keys = redisKeys(h.Prefix(), string(key.Escape(nil, name)))
	q.methods.Store(new(roster))
	q.enqueues = hub.NewBatcher(h, hub.Merge[queued, string]{
		Key: func(*queued) string { return q.keys[0] }, Build: q.buildEnqueue, Read: copyStrings[queued],
		Size: func(c *queued) int { return len(c.args) + len(c.value) },
	})
	q.lookups = hub.NewBatcher(h, hub.Merge[string, string]{
		Key: func(*string) string { return q.keys[0] }, Build: q.buildLookup, Read: copyStrings[string],
	})
	q.overtakes = hub.NewBatcher(h, hub.Merge[overtake, overtake]{
		Key: func(*overtake) string { return q.keys[0] }, Build: q.buildOvertake, Read: readOvertake,
	})
	h.SetGauge(q, q.gauge)
	return q
}

func copyStrings[Req any](reply hub.Reply, _ []Req, results []string) error {
	if copy(results, reply.Strings) != len(results) {
		return fmt.Errorf("writebehind: %d answers to %d requests", len(reply.Strings), len(results))
	}
	return nil
}

// wake starts a flush now rather than at the next interval.
func (q *Queue) wake() {
	select {
	case q.wakeup <- struct{}{}:
	default:
	}
}

func (q *Queue) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writebehind: %s: %w", q.name, err)
}

// flushingKey marks the context of a call that its queue is applying. The sink
// may come back through the wrapper, and must not wait there for itself.
type flushingKey struct{}

func (q *Queue) flushing(ctx context.Context) bool { return ctx.Value(flushingKey{}) == q }
