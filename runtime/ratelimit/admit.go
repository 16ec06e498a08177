package ratelimit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// admit gets the permits of all tickets or of none, waiting as long as their limiters allow.
func admit(ctx context.Context, tickets []ticket) error {
	var firstRefused, linedUp time.Duration
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := tryAll(ctx, tickets)
		if err == nil {
			return awaitTurn(ctx, tickets)
		}
		refusal, ok := errors.AsType[*Error](err)
		if !ok || refusal.limiter.wait == 0 {
			return err
		}
		if firstRefused == 0 {
			firstRefused = hub.Uptime()
		}
		slack := patience(ctx, refusal.limiter.wait-(hub.Uptime()-firstRefused)) - refusal.RetryAfter
		if slack < 0 {
			return err
		}
		if linedUp > 0 {
			slack = 0 // its turn has come, and was only a guess: it does not go straight to the back
		}
		refused := slices.IndexFunc(tickets, func(t ticket) bool { return t.retry > 0 })
		linedUp = sleepInLine(ctx, &tickets[refused], slack/2)
	}
}

// sleepInLine sleeps until the ticket's retry time, and returns how much longer it slept to let the instance's
// other waiters be served. Were all to wake for each permit, n of them would make n² attempts.
func sleepInLine(ctx context.Context, t *ticket, most time.Duration) time.Duration {
	cfg, c := t.limiter.budget.cfg, t.limiter.budget.remember(t.key)
	ahead := c.waiting.Add(t.cost) - t.cost
	defer c.waiting.Add(-t.cost)
	if !cfg.Algorithm.isBucket() {
		// A whole period's permits can come free together. Waking a period early leaves none unused.
		ahead = max(ahead/cfg.Rate.Count-1, 0) * cfg.Rate.Count
	}
	longer := min(cfg.Rate.timeFor(ahead), most)
	hub.Sleep(ctx, t.retry+longer)
	return longer
}

// patience returns wait, or less if ctx's deadline comes sooner.
func patience(ctx context.Context, wait time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(wait, time.Until(deadline))
	}
	return wait
}

// tryAll makes one attempt. After an error it holds no permit.
func tryAll(ctx context.Context, tickets []ticket) error {
	for i := range tickets {
		tickets[i].verdict = verdict{}
	}
	// A refusal that is already known saves taking the earlier permits and giving them back.
	for i := 1; i < len(tickets); i++ {
		t := &tickets[i]
		if b := t.limiter.budget; b.cfg.Lease == 0 {
			if t.retry = b.known(t.key).refusedFor(&t.request); t.retry > 0 {
				return &Error{RetryAfter: t.retry, limiter: t.limiter}
			}
		}
	}
	for i := range tickets {
		t := &tickets[i]
		if err := t.limiter.try(ctx, t); err != nil {
			release(ctx, tickets[:i])
			return err
		}
	}
	return nil
}

// awaitTurn sleeps until the call is first in its Leaky queues.
func awaitTurn(ctx context.Context, tickets []ticket) error {
	var delay time.Duration
	for i := range tickets {
		delay = max(delay, tickets[i].delay)
	}
	if delay > 0 && !hub.Sleep(ctx, delay) {
		release(ctx, tickets)
		return ctx.Err()
	}
	return nil
}

// release gives the tickets' permits back. It holds up the caller only while ctx lasts.
func release(ctx context.Context, tickets []ticket) {
	if len(tickets) == 0 {
		return
	}
	held := slices.Clone(tickets)
	for i := range tickets {
		tickets[i].source = fromNowhere
	}
	_ = await(ctx, func() {
		for i := range held {
			held[i].limiter.budget.giveBack(&held[i])
		}
	})
}

// await waits for work until ctx ends. The work goes on regardless.
func await(ctx context.Context, work func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
