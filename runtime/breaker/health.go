package breaker

import (
	"context"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// healPause is how often an open circuit with a Health function looks for a probe's slot.
const healPause = 50 * time.Millisecond

// healthChecks are the Health functions of a group's members. After a failure the next one
// has the turn, or that of a client which has been closed would keep the breaker open for good.
type healthChecks struct {
	mu     sync.Mutex
	checks []func(context.Context) verdict
	turn   int
}

func (h *healthChecks) add(check func(context.Context) verdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checks = append(h.checks, check)
}

// current returns nil if there is none.
func (h *healthChecks) current() func(context.Context) verdict {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.checks) == 0 {
		return nil
	}
	return h.checks[h.turn]
}

func (h *healthChecks) passOn() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turn = (h.turn + 1) % len(h.checks)
}

// probesItself reports whether a Health function takes the place of users' calls as probes.
func (g *group) probesItself() bool { return g.health.current() != nil && g.beat.Load() != stopped }

func (c *circuit) startHealing() {
	if c.state != Closed && !c.trial.healing && c.group.probesItself() {
		c.trial.healing = c.group.hub.Go(c.heal)
	}
}

// heal probes with the Health function until the circuit closes.
func (c *circuit) heal(ctx context.Context) {
	for c.stillHealing() {
		p, _ := c.claim(ctx)
		if p != nil {
			p.conclude(c.group.checkHealth(ctx))
		}
		if ctx.Err() != nil || p == nil && !hub.Sleep(ctx, healPause) {
			return
		}
	}
}

func (c *circuit) stillHealing() bool {
	kept := c.group.keeps(c) // or each value of by that ever opened would hold a goroutine
	c.mu.Lock()
	defer c.unlock()
	c.catchUp(hub.Uptime())
	c.trial.healing = kept && c.state != Closed
	return c.trial.healing
}

// checkHealth does not wait for a function that ignores its context, which would keep the breaker open.
func (g *group) checkHealth(life context.Context) verdict {
	ctx, cancel := context.WithTimeout(life, g.patience())
	defer cancel()
	result := make(chan verdict, 1)
	go func() {
		v := failure
		defer func() { result <- v }()
		g.contain(func() { v = g.health.current()(ctx) })
	}()
	v := failure
	select {
	case v = <-result:
	case <-ctx.Done():
	}
	if life.Err() != nil {
		return nothing
	}
	if v == failure {
		g.health.passOn()
	}
	return v
}

// healthCheck judges health as the breaker judges its calls. A refusal by the
// kit counts as a failure here, since asking again at once would meet another.
func (b *Breaker) healthCheck(health func(context.Context) error) func(context.Context) verdict {
	return func(ctx context.Context) verdict {
		started, limited := hub.Uptime(), ctx
		if b.timeout > 0 {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, b.timeout)
			defer cancel()
		}
		if b.judge(ctx, health(limited)) != success || b.late(hub.Uptime()-started) {
			return failure
		}
		return success
	}
}
