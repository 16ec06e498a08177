package ratelimit

import (
	"context"
	"slices"
	"time"
)

// Claim is what one call needs from one limiter. [Limiter.For] makes it.
type Claim struct {
	limiter *Limiter
	by      string
	cost    int64
}

// For returns a claim to one permit of by's budget, for [TakeAll].
func (l *Limiter) For(by string) Claim { return Claim{limiter: l, by: by, cost: 1} }

// Cost returns the claim with another number of permits.
func (c Claim) Cost(permits int64) Claim {
	c.cost = permits
	return c
}

func (c Claim) prepare(t *ticket) error {
	b := c.limiter.budget
	if c.cost < 0 || c.cost > b.cfg.capacity() {
		return &costError{c.limiter, c.cost}
	}
	t.limiter = c.limiter
	t.request = request{key: b.keyOf(c.by), cost: c.cost, depth: float64(b.cfg.Burst), detailed: b.cfg.Lease > 0 || b.cfg.Algorithm == Leaky}
	return nil
}

// Status is the state of one caller's budget.
type Status struct {
	// Limit is the size of the budget: the rate's count, or a bucket's burst.
	Limit int64
	// Remaining is the permits that are free.
	Remaining int64
	// Reset is how long until all are free again; after a refusal, until the call could be admitted.
	Reset time.Duration
}

// Grant is the permits of a call that was admitted.
type Grant struct{ tickets []ticket }

// TakeAll admits a call only if every claim is met, in the order given. When a
// limiter refuses, the permits of the others are given back. The errors are TakeN's.
func TakeAll(ctx context.Context, claims ...Claim) (Grant, error) {
	tickets := make([]ticket, len(claims))
	for i, claim := range claims {
		if err := claim.prepare(&tickets[i]); err != nil {
			return Grant{}, err
		}
		tickets[i].detailed = true
		if i < len(claims)-1 {
			claim.limiter.budget.markStacked()
		}
	}
	if err := admitObserved(ctx, tickets); err != nil {
		return Grant{}, err
	}
	return Grant{tickets}, nil
}

func (b *budget) markStacked() {
	if !b.stacked.Load() {
		b.stacked.Store(true)
	}
}

// Status returns the state, just after the call, of the budget with the fewest permits left.
func (g Grant) Status() (status Status) {
	for i := range g.tickets {
		if t := &g.tickets[i]; i == 0 || t.remaining < status.Remaining {
			status = Status{Limit: t.limiter.budget.cfg.quota(), Remaining: t.remaining, Reset: max(t.reset-t.delay, 0)}
		}
	}
	return status
}

// GiveBack returns the permits of a call that was not made after all. Doing so
// again has no effect, but it must not be done from two goroutines at once.
func (g Grant) GiveBack(ctx context.Context) {
	for i := range g.tickets {
		g.tickets[i].limiter.budget.markStacked()
	}
	release(ctx, g.tickets)
}

// GiveBackIfRefused calls GiveBack if err is a refusal by one of the later limiters.
func (g Grant) GiveBackIfRefused(ctx context.Context, err error, later ...*Limiter) {
	if slices.Contains(later, refuser(err)) {
		g.GiveBack(ctx)
	}
}
