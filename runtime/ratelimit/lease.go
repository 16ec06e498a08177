package ratelimit

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// leaseLife returns the longest that leased permits may be spent. It is a small part of
// the period, since others cannot have them meanwhile, and Log and Token count them for that much longer.
func (c Config) leaseLife() time.Duration {
	if c.Lease == 0 {
		return 0
	}
	return min(min(c.Rate.Per, c.Rate.timeFor(c.capacity()))/slots, time.Second).Truncate(time.Microsecond)
}

// leaseLifeUntil ends a lease with the window or sub-window that it is counted in, which comes free after reset.
func (c Config) leaseLifeUntil(reset time.Duration) time.Duration {
	if c.Algorithm == Sliding {
		slot := (c.Rate.micros() + slots - 1) / slots
		reset -= time.Duration(slots*slot) * time.Microsecond
	}
	return min(c.leaseLife(), reset)
}

// block is permits that this instance has leased. Its caller's lock guards it.
type block struct {
	left     int64
	receipt  int64
	unleased int64 // the permits that Redis had left
	// These are Uptimes. They count from before the request was sent, so the lease ends here before it does in Redis.
	expires, resets time.Duration

	end   func() // gives back what is left
	timer *time.Timer
	held  *sync.Map // its budget's blocks
}

// deposit keeps a block for the key's calls until it expires.
func (b *budget) deposit(key string, leased *block) {
	c := b.remember(key)
	b.shadow(c, leased.left)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks = append(c.blocks, leased)
	leased.end = func() {
		c.mu.Lock()
		left := leased.left
		c.drop(leased)
		c.mu.Unlock()
		if left > 0 {
			b.refund(refund{key, left, leased.receipt})
		}
	}
	leased.held = &b.leases
	b.leases.Store(leased, nil)
	leased.timer = time.AfterFunc(leased.expires-hub.Uptime(), leased.end)
}

// endLeases keeps an instance that shuts down from taking unspent permits with it.
func (b *budget) endLeases(ctx context.Context) error {
	return await(ctx, func() {
		var ending sync.WaitGroup
		for leased := range b.leases.Range {
			ending.Go(leased.(*block).end)
		}
		ending.Wait()
	})
}

func (c *caller) drop(leased *block) {
	leased.left = 0
	leased.timer.Stop()
	leased.held.Delete(leased)
	c.blocks = slices.DeleteFunc(c.blocks, func(b *block) bool { return b == leased })
}

// spend admits a call out of a leased block, if one has enough.
func (c *caller) spend(cost int64, t *ticket) bool {
	if c == nil {
		return false
	}
	now := hub.Uptime()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, leased := range c.blocks {
		if leased.left < cost || now >= leased.expires {
			continue
		}
		leased.left -= cost
		t.verdict = verdict{remaining: leased.unleased + leased.left, reset: leased.resets - now, receipt: leased.receipt}
		t.block = leased
		if leased.left == 0 {
			c.drop(leased)
		}
		return true
	}
	return false
}

// unspend puts permits back in their block, unless it is gone.
func (c *caller) unspend(leased *block, permits int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := slices.Contains(c.blocks, leased)
	if held {
		leased.left += permits
	}
	return held
}
