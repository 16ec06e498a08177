package fence

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	stripeLen   = 3 // characters of six bits
	stripeCount = 1 << (6 * stripeLen)
	// maxSilence is how long local entries are trusted after the last heartbeat.
	maxSilence = 900 * time.Millisecond
)

// Stripe stands for all keys with one short hash. Evictions are announced and
// recorded by stripe, which needs no index from tags to entries and puts no key
// in a message. A collision only sends a read to Redis.
type Stripe uint32

// StripeOf returns the stripe of a key or of a floor's name.
func StripeOf(key string) Stripe { return Stripe(xxhash.Sum64String(key) % stripeCount) }

func (s Stripe) append(b []byte) []byte {
	return append(b, '0'+byte(s>>12), '0'+byte(s>>6&63), '0'+byte(s&63))
}

func parseStripe(s string) Stripe {
	return Stripe(s[0]-'0')&63<<12 | Stripe(s[1]-'0')&63<<6 | Stripe(s[2]-'0')&63
}

// Changes tells local tiers what was evicted, by this instance or another.
type Changes struct {
	hub     *hub.Hub
	channel string

	start  sync.Once
	sub    *bus.Subscription
	waited atomic.Bool

	mu      sync.Mutex // orders the writers of the fields below
	clock   atomic.Uint64
	flushed atomic.Uint64
	stripes atomic.Pointer[[stripeCount]atomic.Uint64] // the clock at each one's last eviction
}

// Changes starts to follow evictions, and returns the record of them.
func (f *Fences) Changes() *Changes {
	c := &f.changes
	c.start.Do(func() {
		c.stripes.Store(new([stripeCount]atomic.Uint64))
		c.sub = bus.Of(c.hub).Subscribe(c.channel, bus.Handler{Message: c.hear, Ready: c.flush})
	})
	return c
}

// Version is the state of the record before a value was read from Redis.
type Version struct{ clock, outages uint64 }

// Version returns the present state. At first it gives the subscription one
// round trip's time to stand, since what is read before that cannot be kept.
func (c *Changes) Version(ctx context.Context) Version {
	if !c.waited.Load() {
		ctx, cancel := context.WithTimeout(ctx, c.hub.Timeout())
		defer cancel()
		_ = c.sub.Wait(ctx) // Unchanged stays false until it stands
		c.waited.Store(true)
	}
	return Version{c.clock.Load(), c.hub.Outages()}
}

// Unchanged reports whether none of the stripes was evicted since the version,
// as far as is known at the Uptime now. Without recent word from Redis it is false.
func (c *Changes) Unchanged(since Version, stripes []Stripe, now time.Duration) bool {
	heard, standing := c.sub.HeardAt()
	if !standing || now-heard > maxSilence || c.hub.Outages() != since.outages {
		return false
	}
	if c.flushed.Load() > since.clock {
		return false
	}
	evicted := c.stripes.Load()
	for _, s := range stripes {
		if evicted[s%stripeCount].Load() > since.clock {
			return false
		}
	}
	return true
}

func (c *Changes) note(targets []Target) {
	evicted := c.stripes.Load()
	if evicted == nil || len(targets) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Add(1)
	for _, t := range targets {
		evicted[StripeOf(t.Key)].Store(now)
	}
}

func (c *Changes) hear(_, payload string) {
	evicted := c.stripes.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Add(1)
	for ; len(payload) >= stripeLen; payload = payload[stripeLen:] {
		evicted[parseStripe(payload)].Store(now)
	}
}

func (c *Changes) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flushed.Store(c.clock.Add(1))
}
