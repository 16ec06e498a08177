// Package ratelimit limits calls across all instances of a service, on Redis's clock.
//
// It is the runtime of //redis:ratelimit, and can be used by hand. Package
// [github.com/rediskitgen/rediskit/runtime/ratelimit/httplimit] has its net/http middleware.
package ratelimit

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Limiter hands out permits. It is safe for concurrent use.
type Limiter struct {
	name   string
	wait   time.Duration
	outage Outage
	budget *budget
	meter  hub.Meter
}

// New returns a limiter without waiting for Redis. Limiters with one name,
// algorithm and period share their counters, throughout the Kit's namespace.
// What it sets up lives as long as the Kit, so tell callers apart with Take's
// by, and not with a limiter for each.
func New(kit *rediskit.Kit, name string, cfg Config) (*Limiter, error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "ratelimit", name); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("ratelimit: %s: %w", name, err)
	}
	return &Limiter{name: name, wait: cfg.Wait, outage: cfg.Outage, budget: budgetOf(h, name, cfg), meter: cfg.meter(h, name)}, nil
}

// Take takes one permit. Each value of by, the empty one too, has a budget of its own.
//
// It returns nil, an [*Error] that matches ErrLimited, or the context's error.
// It blocks for a turn in a Leaky queue, and for up to Config.Wait.
func (l *Limiter) Take(ctx context.Context, by string) error { return l.TakeN(ctx, by, 1) }

// TakeN is like Take, for cost permits: all of them or none. A cost of zero is
// always admitted, and one that never could be matches ErrCost.
func (l *Limiter) TakeN(ctx context.Context, by string, cost int64) error {
	var one [1]ticket
	if err := l.For(by).Cost(cost).prepare(&one[0]); err != nil {
		return err
	}
	if l.meter.On() {
		return admitObserved(ctx, one[:])
	}
	return admit(ctx, one[:])
}

// Join makes one by of several values, such as an organisation and a user. Different lists never meet.
func Join(values ...string) string {
	by := make([]byte, 0, 128)
	for i, value := range values {
		if i > 0 {
			by = append(by, '/')
		}
		by = key.Without(key.String(by, value), len(by), '/')
	}
	return string(by)
}

// try makes one attempt at the ticket's permits.
func (l *Limiter) try(ctx context.Context, t *ticket) error {
	if t.cost == 0 {
		t.remaining = l.budget.cfg.quota()
		return nil
	}
	if l.budget.cfg.Algorithm == Leaky {
		t.depth = l.budget.cfg.depthWithin(ctx)
	}
	failure := l.budget.decide(ctx, t)
	if failure != nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		l.budget.decideAlone(l.outage, t, failure)
	}
	switch {
	case t.retry == 0:
		return nil
	case failure != nil && l.outage == Deny:
		return &Error{RetryAfter: t.retry, limiter: l, outage: failure}
	}
	return &Error{RetryAfter: t.retry, limiter: l}
}

// depthWithin returns the longest Leaky queue that drains before ctx's deadline.
// A call that joined a longer one would leave a turn that nobody uses.
func (c Config) depthWithin(ctx context.Context) float64 {
	deadline, ok := ctx.Deadline()
	if !ok {
		return float64(c.Burst)
	}
	permits := float64(time.Until(deadline)) / float64(c.Rate.Per) * float64(c.Rate.Count)
	// Rounded, so that calls with like deadlines are merged and share a refusal.
	return max(min(math.Floor(permits*16)/16, float64(c.Burst)), 0)
}
