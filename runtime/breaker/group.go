package breaker

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
)

const (
	// maxCircuits bounds the states kept in memory for values of by.
	maxCircuits = 16384
	// refreshPause is how often a circuit in use is read while messages cannot be relied on.
	refreshPause = 250 * time.Millisecond
	// maxSilence is how long a subscription may miss its heartbeats and still be relied on.
	maxSilence = time.Second
	// pollWait is how long the other instances get to report their successes before the breaker opens.
	pollWait = 30 * time.Millisecond
	// stopped is the beat once the Kit has closed. No circuit is calm at it.
	stopped = -1
)

// group is what the breakers of one name share on one Kit.
type group struct {
	rules
	hub     *hub.Hub
	name    string
	channel string // also the start of its keys

	whole *circuit // for an empty by
	parts func() *otter.Cache[string, *circuit]

	// beat moves on several times a window. It spares a call from reading the clock.
	beat atomic.Int64
	// sight moves on whenever a message may have been missed.
	sight atomic.Int64

	subscription *bus.Subscription
	subscribedBy time.Duration // until then a first read waits for the subscription
	pollWait     time.Duration // the constant, but for tests
	longestCall  atomic.Int64  // see patience

	health    healthChecks
	listeners listeners
}

func newGroup(h *hub.Hub, name string, r rules) *group {
	g := &group{rules: r, hub: h, name: name, pollWait: pollWait}
	g.channel = h.Prefix() + "~breaker:" + string(key.String(nil, name))
	g.whole = &circuit{group: g}
	g.parts = sync.OnceValue(func() *otter.Cache[string, *circuit] {
		return otter.Must(&otter.Options[string, *circuit]{MaximumSize: maxCircuits})
	})
	g.beat.Store(1)
	if r.scope == Shared {
		g.subscribedBy = hub.Uptime() + h.Timeout()/4
		g.subscription = bus.Of(h).Subscribe(g.channel, bus.Handler{Message: g.hear, Ready: g.doubt})
	}
	if !h.Go(g.keepTime) {
		g.beat.Store(stopped)
	}
	return g
}

// join adds one breaker's functions to the group.
func (g *group) join(b *Breaker, cfg Config) {
	g.allow(max(minPatience, g.open, b.slow, b.timeout))
	if cfg.Health != nil {
		g.health.add(b.healthCheck(cfg.Health))
	}
	if cfg.OnChange != nil {
		g.listeners.add(cfg.OnChange)
	}
	if cfg.Health != nil || cfg.OnChange != nil {
		g.whole.follow() // both have work to do without a call
	}
}

func (g *group) circuit(by string) *circuit {
	if by == "" {
		return g.whole
	}
	return g.part(by)
}

func (g *group) part(by string) *circuit {
	if len(by) > key.MaxPart {
		by = string(key.Secret([]byte(by[:key.MaxPart]), by))
	}
	parts := g.parts()
	c, ok := parts.GetIfPresent(by)
	if !ok {
		c = &circuit{group: g, by: strings.Clone(by)} // by may be part of something large
		c, _ = parts.SetIfAbsent(c.by, c)
	}
	return c
}

// keeps reports whether c is still the circuit of its by.
func (g *group) keeps(c *circuit) bool {
	if c == g.whole {
		return true
	}
	entry, ok := g.parts().GetEntryQuietly(c.by)
	return ok && entry.Value == c
}

// hear takes a message only as a reason to read the state: channels span all
// of a server's databases, so it may be about another breaker of this name.
func (g *group) hear(_, by string) {
	c, ok := g.whole, true
	if by != "" {
		c, ok = g.parts().GetIfPresent(by)
	}
	if ok {
		c.heard()
	}
}

// doubt has every circuit read again: the whole one now, the others when next used.
func (g *group) doubt() {
	g.sight.Add(1)
	g.whole.mu.Lock()
	defer g.whole.unlock()
	g.whole.refresh(hub.Uptime())
}

func (g *group) keepTime(ctx context.Context) {
	defer g.beat.Store(stopped)
	for hub.Sleep(ctx, min(g.window/buckets, refreshPause)) {
		if g.scope == Shared && !g.listening() {
			g.doubt()
		}
		g.beat.Add(1)
		g.whole.noticeHalfOpen()
	}
}

func (g *group) listening() bool {
	heardAt, standing := g.subscription.HeardAt()
	return standing && hub.Uptime()-heardAt < maxSilence
}

// awaitSubscription spares a new instance from having to read twice.
func (g *group) awaitSubscription() {
	if wait := g.subscribedBy - hub.Uptime(); wait > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		defer cancel()
		_ = g.subscription.Wait(ctx) // doubt covers a late one
	}
}
