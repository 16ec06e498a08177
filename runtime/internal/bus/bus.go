// Package bus is a Kit's one subscription. Unlike go-redis's own, it knows when
// it stands, notices when it has died silently, and says so.
package bus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// Handler hears from a subscription. Its functions must not block, and all but Message may be nil.
type Handler struct {
	// Message is called in order for each server. It may come before Ready.
	Message func(channel, payload string)
	// Ready is called each time the subscription comes to stand. State that is
	// read from Redis afterwards is kept current by messages.
	Ready func()
	// Lost is called when a standing subscription breaks, or the Kit closes.
	Lost func()
}

// topic is a channel or a pattern.
type topic struct {
	name    string
	pattern bool
}

// Bus shares one connection, or one per shard of a Ring, between subscriptions.
type Bus struct {
	hub     *hub.Hub
	changed chan struct{}
	heardAt atomic.Int64
	broke   atomic.Pointer[error] // why the last connection ended

	mu      sync.RWMutex
	topics  map[topic]map[*Subscription]bool
	waiting map[*Subscription]bool // not standing yet
}

// Of returns the hub's bus. It connects when the first subscription is made.
func Of(h *hub.Hub) *Bus {
	return hub.Shared(h, "", func() *Bus {
		b := &Bus{
			hub:     h,
			changed: make(chan struct{}, 1),
			topics:  map[topic]map[*Subscription]bool{},
			waiting: map[*Subscription]bool{},
		}
		h.Go(func(ctx context.Context) { run(ctx, b) })
		return b
	})
}

// Watch is h.Watch, and also has h hear at once when another instance finds a node read-only.
func Watch(h *hub.Hub) *Subscription {
	h.Watch()
	return Of(h).Subscribe(h.ReadOnlyChannel(), Handler{Message: func(_, node string) { h.HearReadOnly(node) }})
}

// Subscription is one handler's interest in a channel or pattern.
type Subscription struct {
	bus      *Bus
	topic    topic
	handler  Handler
	standing atomic.Bool
	stood    chan struct{} // closed when it first stands
	stand    sync.Once
}

// Subscribe listens to a channel, whose name includes the namespace. It does not wait for Redis.
func (b *Bus) Subscribe(channel string, handler Handler) *Subscription {
	return b.add(topic{name: channel}, handler)
}

// SubscribePattern listens to the channels that match a Redis glob.
func (b *Bus) SubscribePattern(pattern string, handler Handler) *Subscription {
	return b.add(topic{name: pattern, pattern: true}, handler)
}

func (b *Bus) add(t topic, handler Handler) *Subscription {
	s := &Subscription{bus: b, topic: t, handler: handler, stood: make(chan struct{})}
	b.mu.Lock()
	if b.topics[t] == nil {
		b.topics[t] = map[*Subscription]bool{}
	}
	b.topics[t][s], b.waiting[s] = true, true
	b.mu.Unlock()
	b.signal()
	return s
}

// Close ends the subscription. A handler that is being called may still finish.
func (s *Subscription) Close() {
	b := s.bus
	b.mu.Lock()
	delete(b.waiting, s)
	delete(b.topics[s.topic], s)
	if len(b.topics[s.topic]) == 0 {
		delete(b.topics, s.topic)
	}
	b.mu.Unlock()
}

// Wait returns once the subscription has stood. It allows the Kit's timeout for
// each of the two round trips, to connect and to subscribe.
func (s *Subscription) Wait(ctx context.Context) error {
	earlier := s.bus.broke.Load()
	timer := time.NewTimer(2 * s.bus.hub.Timeout())
	defer timer.Stop()
	select {
	case <-s.stood:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		if cause := s.bus.broke.Load(); cause != earlier {
			return fmt.Errorf("%w: the subscription failed: %s", hub.ErrUnavailable, (*cause).Error())
		}
		return fmt.Errorf("%w: the subscription was not confirmed in time", hub.ErrUnavailable)
	}
}

// HeardAt returns a hub.Uptime such that every message published since Ready
// and before it has been handled. It is false while the subscription does not stand.
func (s *Subscription) HeardAt() (time.Duration, bool) {
	// In this order: a time from a new connection must not vouch for an old Ready.
	at := time.Duration(s.bus.heardAt.Load())
	return at, s.standing.Load()
}

func (b *Bus) signal() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *Bus) deliver(t topic, channel, payload string) {
	var few [4]*Subscription
	b.mu.RLock()
	subs := slices.AppendSeq(few[:0], maps.Keys(b.topics[t]))
	b.mu.RUnlock()
	for _, s := range subs {
		s.handler.Message(channel, payload)
	}
}

// confirm marks subscriptions as standing, now that Redis has answered a ping sent after them.
func (b *Bus) confirm(subs []*Subscription, pinged time.Duration) {
	for _, s := range subs {
		b.mu.Lock()
		open := b.waiting[s]
		delete(b.waiting, s)
		b.mu.Unlock()
		if open && s.handler.Ready != nil {
			s.handler.Ready()
		}
		s.standing.Store(open)
	}
	b.heardAt.Store(int64(pinged))
	for _, s := range subs {
		s.stand.Do(func() { close(s.stood) })
	}
}

func (b *Bus) loseAll() {
	var lost []*Subscription
	b.mu.Lock()
	for _, subs := range b.topics {
		for s := range subs {
			b.waiting[s] = true
			if s.standing.Swap(false) && s.handler.Lost != nil {
				lost = append(lost, s)
			}
		}
	}
	b.mu.Unlock()
	for _, s := range lost {
		s.handler.Lost()
	}
}
