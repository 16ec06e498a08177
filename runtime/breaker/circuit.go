package breaker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// circuit is this instance's copy of one state. It follows Redis, and moves by
// itself only when it cannot. Its times are hub.Uptimes.
type circuit struct {
	group *group
	by    string

	calmAt      atomic.Int64  // the beat at which it was last found closed and up to date
	period      atomic.Uint32 // counts moves, so that a call from before one changes nothing
	successes   atomic.Int64  // not yet in counts
	succeededAt atomic.Int64  // kept only with Failures

	mu     sync.Mutex
	state  State
	until  time.Duration // open: when probes start; closed: when failures start to count
	alone  bool          // it opened without Redis, so its probes do not ask Redis either
	counts counts
	trial  trial
	link   link
	moves  []State // not logged yet
}

// unlock logs afterwards, since a log handler may itself call through the breaker.
func (c *circuit) unlock() {
	moves := c.moves
	c.moves = nil
	c.mu.Unlock()
	for _, to := range moves {
		c.group.hub.Report(eventMoved[to], c.group.name, nil)
	}
}

// calm reports whether a call can pass, and its success be counted, without the lock.
func (c *circuit) calm() bool { return c.calmAt.Load() == c.group.beat.Load() }

// catchUp does what the passing of time asks for.
func (c *circuit) catchUp(now time.Duration) {
	g := c.group
	beat := g.beat.Load()
	c.counts.advance(&g.rules, now, c.successes.Swap(0))
	c.refresh(now)
	switch {
	case c.state == Open && now >= c.until:
		c.move(HalfOpen, c.until)
	case c.state == Closed && beat != stopped && (g.scope == Local || c.link.tried):
		c.calmAt.Store(beat)
	}
	c.startHealing() // a member with a Health function may have joined since it opened
}

// noticeHalfOpen announces the end of the pause even if no call comes.
func (c *circuit) noticeHalfOpen() {
	c.mu.Lock()
	defer c.unlock()
	if c.state == Open {
		c.catchUp(hub.Uptime())
	}
}

// admit decides on a call that did not find the circuit calm.
func (c *circuit) admit(ctx context.Context) (period uint32, p *probe, err error) {
	if err := c.readFirst(ctx); err != nil {
		return 0, nil, err
	}
	c.mu.Lock()
	c.catchUp(hub.Uptime())
	state := c.state
	c.unlock()
	if state == HalfOpen && !c.group.probesItself() {
		if p, err = c.claim(ctx); p != nil || err != nil {
			return 0, p, err
		}
	}

	c.mu.Lock()
	defer c.unlock()
	if c.state == Closed {
		return c.period.Load(), nil, nil
	}
	wait := c.until - hub.Uptime()
	if wait <= 0 {
		wait = min(c.group.open, time.Second) // the probes' verdict can come at any time
	}
	return 0, nil, &Error{Name: c.group.name, RetryAfter: wait}
}

func (c *circuit) succeed() {
	if c.group.failures > 0 {
		c.succeededAt.Store(int64(hub.Uptime()))
		return
	}
	if !c.calm() {
		c.mu.Lock()
		c.catchUp(hub.Uptime())
		c.unlock()
	}
	c.successes.Add(1)
}

// fail counts a failure and waits for its effect, so that the caller's next call meets the new state.
func (c *circuit) fail(ctx context.Context, period uint32) {
	if r := c.addFailure(period); r != nil {
		_ = r.wait(ctx) // the report goes on without a caller who has left
	}
}

func (c *circuit) addFailure(period uint32) *round {
	c.mu.Lock()
	defer c.unlock()
	now := hub.Uptime()
	if period != c.period.Load() || now < c.until {
		return nil
	}
	c.catchUp(now)
	c.counts.addFailure(&c.group.rules, now, time.Duration(c.succeededAt.Load()))
	if c.group.scope == Local {
		c.judgeAlone()
		return nil
	}
	r := c.nextRound()
	r.report, r.judge = true, true
	return r
}

func (c *circuit) judgeAlone() {
	if c.state == Closed && c.counts.crossed(&c.group.rules) {
		c.moveAlone(Open, hub.Uptime()+c.group.open)
	}
}

func (c *circuit) moveAlone(to State, until time.Duration) {
	c.move(to, until)
	c.alone = to != Closed
}

// move starts a new period, even in the same state.
func (c *circuit) move(to State, until time.Duration) {
	from := c.state
	c.calmAt.Store(0)
	c.period.Add(1)
	c.successes.Store(0)
	c.state, c.until, c.counts, c.trial = to, until, counts{}, trial{healing: c.trial.healing}
	if from != to {
		c.moves = append(c.moves, to)
		c.group.announce(Change{Name: c.group.name, By: c.by, From: from, To: to})
	}
	c.startHealing()
}
