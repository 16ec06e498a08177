package breaker

import (
	"context"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// clockLife is how long a reading of the server's clock is good for ordering calls.
const clockLife = time.Second

// link is a circuit's dealings with Redis.
type link struct {
	first   *round // nil until the circuit is used
	tried   bool   // the first round is over, whatever came of it
	next    *round // gathers what happens during the running one
	running bool

	sight     int64 // the group's, when the latest read that succeeded was sent
	refreshAt time.Duration

	epoch      int64 // names the shared state's period; zero without one
	serverTime int64 // of the latest answer, in microseconds
	answeredAt time.Duration

	failuresSentAt time.Duration // of the latest report with failures,
	failuresTime   int64         // and the server's time for them
}

// round is one reading of the shared state. A circuit makes one at a time.
type round struct {
	report bool // it also sends this instance's counts
	judge  bool // and opens the breaker if the fleet's cross the threshold
	done   chan struct{}
}

func (r *round) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// nextRound returns a round that has not been sent yet.
func (c *circuit) nextRound() *round {
	l := &c.link
	if l.next == nil {
		l.next = &round{done: make(chan struct{})}
	}
	if !l.running {
		l.running = true
		go c.runRounds()
	}
	return l.next
}

// follow starts the first read, and returns it unless it is over.
func (c *circuit) follow() *round {
	c.mu.Lock()
	defer c.unlock()
	if c.link.tried || c.group.scope == Local {
		return nil
	}
	if c.link.first == nil {
		c.link.first = c.nextRound()
	}
	return c.link.first
}

func (c *circuit) readFirst(ctx context.Context) error {
	if first := c.follow(); first != nil {
		return first.wait(ctx)
	}
	return nil
}

// refresh reads the state in the background if a message may have been missed.
func (c *circuit) refresh(now time.Duration) {
	g, l := c.group, &c.link
	if l.tried && now >= l.refreshAt && (l.sight != g.sight.Load() || g.beat.Load() == stopped) {
		l.refreshAt = now + refreshPause/2
		c.nextRound()
	}
}

// heard answers a message: the state has moved, a probe's slot is free, or another instance is about to open it.
func (c *circuit) heard() {
	c.mu.Lock()
	defer c.unlock()
	c.trial.fullUntil = 0
	if c.link.first != nil {
		c.nextRound().report = true
	}
}

func (c *circuit) runRounds() {
	c.group.awaitSubscription()
	for l := &c.link; ; {
		c.mu.Lock()
		r := l.next
		l.next, l.running = nil, r != nil
		c.unlock()
		if r == nil {
			return
		}
		sight := c.group.sight.Load()
		err := c.exchange(r)

		c.mu.Lock()
		l.tried = true
		if err == nil {
			l.sight = sight
		} else {
			c.giveUp(r)
		}
		c.unlock()
		close(r.done)
	}
}

// giveUp decides without Redis, also for the next round, whose callers have waited as long.
func (c *circuit) giveUp(failed *round) {
	next := c.link.next
	if failed.judge || next != nil && next.judge {
		c.counts.unsent = 0
		c.judgeAlone()
	}
	c.link.sight = -1
	if c.link.next = nil; next != nil {
		close(next.done)
	}
}

func (c *circuit) exchange(r *round) error {
	ctx := context.Background()
	if !r.report {
		_, err := c.run(ctx, readScript)
		return err
	}
	if c.needsClock() {
		if _, err := c.run(ctx, readScript); err != nil {
			return err
		}
	}
	if !r.judge {
		_, err := c.report(ctx, "count")
		return err
	}
	a, err := c.report(ctx, "judge")
	if err == nil && a.wait > 0 {
		time.Sleep(a.wait) // the others are reporting their successes
		_, err = c.report(ctx, "conclude")
	}
	return err
}

// needsClock reports whether there is a success to place among the fleet's
// failures, and no recent reading of the server's clock to do it with.
func (c *circuit) needsClock() bool {
	c.mu.Lock()
	defer c.unlock()
	return c.succeededAt.Load() != 0 && hub.Uptime()-c.link.answeredAt > clockLife
}

func (c *circuit) report(ctx context.Context, purpose string) (answer, error) {
	g, l := c.group, &c.link
	c.mu.Lock()
	now, succeededAt := hub.Uptime(), time.Duration(c.succeededAt.Load())
	c.counts.advance(&g.rules, now, c.successes.Swap(0))
	if g.failures > 0 {
		c.counts.trimStreak(&g.rules, succeededAt)
	}
	failures := c.counts.unsent
	c.counts.unsent = 0
	args := c.counts.takeSuccesses(&g.rules, []any{
		l.epoch, purpose, g.ratio, g.min, g.failures, g.ownSubscriptions(), g.pollWait.Microseconds(),
		failures, l.serverTimeOf(succeededAt),
	})
	c.unlock()

	a, err := c.run(ctx, reportScript, args...)
	if err == nil && failures > 0 {
		c.mu.Lock()
		l.failuresSentAt, l.failuresTime = now, a.serverTime
		c.unlock()
	}
	return a, err
}

// serverTimeOf places a success on the server's clock. It errs early, so that
// it never ends a run of failures that came after it.
func (l *link) serverTimeOf(success time.Duration) int64 {
	if success == 0 {
		return 0
	}
	at := l.serverTime + (success - l.answeredAt).Microseconds()
	if success > l.failuresSentAt {
		at = max(at, l.failuresTime) // it came after them, though they were still on their way
	}
	return at
}

// ownSubscriptions is how many of the receivers that PUBLISH counts are no
// other instance. It is -1 where the count misses those on other servers.
func (g *group) ownSubscriptions() int {
	if g.hub.Sharded() {
		return -1
	}
	if _, standing := g.subscription.HeardAt(); standing {
		return 1
	}
	return 0
}

// adopt takes over the shared state from the answer to a script sent at the given time.
func (c *circuit) adopt(a answer, sent time.Duration) {
	l, now := &c.link, hub.Uptime()
	if a.serverTime < l.serverTime && sent < l.answeredAt {
		return // overtaken by a later answer
	}
	moved := a.epoch != l.epoch && a.epoch != 0
	l.epoch, l.serverTime, l.answeredAt = a.epoch, a.serverTime, now
	switch {
	case a.open && (moved || c.alone || c.state == Closed):
		c.alone = false
		if a.left > 0 {
			c.move(Open, now+a.left)
		} else {
			c.move(HalfOpen, now)
		}
	case a.open:
	case !moved && c.state == Closed:
	case !moved && (c.alone || now < c.until):
		c.alone = true // Redis never knew that it opened, or has lost it
	default:
		c.alone = false
		c.move(Closed, now+a.left)
	}
}
