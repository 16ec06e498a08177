package breaker

import (
	"context"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	// slotLife is how long the slot of a probe whose process died stays taken.
	slotLife = 2 * time.Second
	// minPatience is the least time that a probe gets before it loses its slot.
	minPatience = 30 * time.Second
)

// trial is this instance's part in one half-open period.
type trial struct {
	taken     int           // slots that its probes hold or are asking for
	passed    int           // its probes that succeeded
	fullUntil time.Duration // Redis had no slot, and is not asked again before
	healing   bool          // heal is running; this outlasts the period
}

// probe is a call that was admitted while half-open.
type probe struct {
	circuit *circuit
	period  uint32
	epoch   int64
	token   string // empty unless Redis gave the slot
	hold    *lease.Hold
	lapsed  bool // under the circuit's lock
}

// patience is how long a probe keeps its slot, so that one that hangs does not keep the breaker open.
func (g *group) patience() time.Duration { return time.Duration(g.longestCall.Load()) }

// allow makes the group at least this patient.
func (g *group) allow(d time.Duration) {
	for {
		old := g.patience()
		if old >= d || g.longestCall.CompareAndSwap(int64(old), int64(d)) {
			return
		}
	}
}

// claim returns a probe, or nil if there is no slot. Its error is ctx's.
func (c *circuit) claim(ctx context.Context) (*probe, error) {
	p, alone := c.reserve()
	if p == nil {
		return nil, nil
	}
	if !alone {
		p.token = lease.Token()
		a, err := p.ask(ctx)
		switch {
		case ctx.Err() != nil:
			p.settle(ctx, nothing) // Redis may have given the slot
			return nil, ctx.Err()
		case err != nil:
			p.token = ""
		case !a.open || a.wait > 0:
			p.withdraw(a.wait)
			return nil, nil
		default:
			p.granted(a.epoch)
		}
	}
	lapseAt := hub.Uptime() + c.group.patience()
	p.hold = lease.Keep(slotLife/4, func() bool { return p.renew(lapseAt) })
	return p, nil
}

func (c *circuit) reserve() (p *probe, alone bool) {
	c.mu.Lock()
	defer c.unlock()
	t := &c.trial
	if c.state != HalfOpen || t.taken+t.passed >= c.group.probes || hub.Uptime() < t.fullUntil {
		return nil, false
	}
	t.taken++
	return &probe{circuit: c, period: c.period.Load(), epoch: c.link.epoch}, c.alone
}

// granted moves the probe to the period in which Redis gave it the slot, if this instance had missed one.
func (p *probe) granted(epoch int64) {
	c := p.circuit
	c.mu.Lock()
	defer c.unlock()
	if p.epoch != epoch && c.link.epoch == epoch {
		p.period = c.period.Load()
		c.trial.taken++
	}
	p.epoch = epoch
}

func (p *probe) ask(ctx context.Context) (answer, error) {
	return p.circuit.run(ctx, claimScript, p.token, slotLife.Microseconds(), p.circuit.group.probes)
}

func (p *probe) renew(lapseAt time.Duration) bool {
	if hub.Uptime() >= lapseAt {
		p.withdraw(0)
		return false
	}
	if p.token == "" {
		return true
	}
	_, _ = p.tell("running") // the next renewal tries again
	return true
}

func (p *probe) tell(news string) (answer, error) {
	c := p.circuit
	return c.run(context.Background(), settleScript, p.token, p.epoch, news, slotLife.Microseconds(), c.group.probes)
}

// withdraw gives up this instance's reservation. Redis is not asked for a slot during wait, or until a message comes.
func (p *probe) withdraw(wait time.Duration) {
	c := p.circuit
	c.mu.Lock()
	defer c.unlock()
	if p.period == c.period.Load() && !p.lapsed {
		c.trial.taken--
		c.trial.fullUntil = hub.Uptime() + min(wait, refreshPause)
	}
	p.lapsed = true
}

// settle records the verdict and waits for its effect, for as long as ctx lasts.
func (p *probe) settle(ctx context.Context, v verdict) {
	if p.token == "" {
		p.conclude(v)
		return
	}
	r := round{done: make(chan struct{})}
	go func() {
		defer close(r.done)
		p.conclude(v)
	}()
	_ = r.wait(ctx)
}

func (p *probe) conclude(v verdict) {
	if p.hold != nil {
		p.hold.Release()
	}
	told := false
	if p.token != "" {
		_, err := p.tell([...]string{nothing: "left", success: "passed", failure: "failed"}[v])
		told = err == nil
	}

	c := p.circuit
	c.mu.Lock()
	defer c.unlock()
	if p.period != c.period.Load() {
		return
	}
	if !p.lapsed {
		c.trial.taken--
	}
	switch {
	case told:
	case v == failure:
		c.moveAlone(Open, hub.Uptime()+c.group.open)
	case v == success:
		// Redis has not heard of this success, so the rest of the trial is this instance's own.
		c.alone = true
		if c.trial.passed++; c.trial.passed >= c.group.probes {
			c.moveAlone(Closed, 0)
		}
	}
}
