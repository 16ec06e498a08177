package ratelimit

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// maxCallers bounds what one Kit remembers. The callers that come most often stay.
const maxCallers = 100_000

// caller is what an instance knows about one key. A caller who is simply admitted by Redis needs none.
type caller struct {
	refusal atomic.Pointer[refusal]
	waiting atomic.Int64 // the permits that sleeping calls want

	mu     sync.Mutex
	blocks []*block // leased permits, oldest first
	meter  meter    // counts while Redis is down
}

// refusal is Redis's last no. Its times are Uptimes.
type refusal struct {
	cost     int64
	depth    float64
	retryAt  time.Duration
	forgetAt time.Duration
}

// refusedFor returns how long Redis is sure to refuse the request, or zero.
func (c *caller) refusedFor(req *request) time.Duration {
	if c == nil {
		return 0
	}
	r := c.refusal.Load()
	if r == nil || req.cost < r.cost || req.depth > r.depth {
		return 0
	}
	now := hub.Uptime()
	if now >= r.forgetAt {
		c.refusal.CompareAndSwap(r, nil)
		return 0
	}
	return r.retryAt - now
}

type callerID struct {
	budget *budget
	key    string
}

type callerTable = otter.Cache[callerID, *caller]

func callersOf(h *hub.Hub) *callerTable {
	return hub.Shared(h, "ratelimit", func() *callerTable {
		return otter.Must(&otter.Options[callerID, *caller]{MaximumSize: maxCallers})
	})
}

// known returns the key's caller, or nil.
func (b *budget) known(key string) *caller {
	if len(key) == len(b.prefix) {
		return &b.everyone
	}
	if !b.remembers.Load() {
		return nil
	}
	c, _ := b.callers.GetIfPresent(callerID{b, key})
	return c
}

// remember returns the key's caller, which it adds if need be.
func (b *budget) remember(key string) *caller {
	c := b.known(key)
	if c == nil {
		b.remembers.Store(true)
		c, _ = b.callers.SetIfAbsent(callerID{b, key}, new(caller))
	}
	return c
}
