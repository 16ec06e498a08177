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
	var firstRefused time.Duration
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		refuser, err := tryAll(ctx, tickets)
		if err == nil {
			return awaitTurn(ctx, tickets)
		}
		if refuser.wait == 0 {
			return err
		}
		refusal, refused := errors.AsType[*Error](err)
		if !refused {
			return err
		}
		if firstRefused == 0 {
			firstRefused = hub.Uptime()
		}
		if refusal.RetryAfter > patience(ctx, refuser.wait-(hub.Uptime()-firstRefused)) {
			return err
		}
		hub.Sleep(ctx, refusal.RetryAfter)
	}
}

// patience returns wait, or less if ctx's deadline comes sooner.
func patience(ctx context.Context, wait time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(wait, time.Until(deadline))
	}
	return wait
}

// tryAll makes one attempt. If a limiter does not admit the call, it returns that one and holds no permit.
func tryAll(ctx context.Context, tickets []ticket) (*Limiter, error) {
	// A refusal that is already known saves taking the earlier permits and giving them back.
	for i := 1; i < len(tickets); i++ {
		t := &tickets[i]
		if b := t.limiter.budget; b.cfg.Lease == 0 {
			if retry := b.known(t.key).refusedFor(&t.request); retry > 0 {
				return t.limiter, &Error{RetryAfter: retry, limiter: t.limiter}
			}
		}
	}
	for i := range tickets {
		t := &tickets[i]
		if err := t.limiter.try(ctx, t); err != nil {
			release(ctx, tickets[:i])
			return t.limiter, err
		}
	}
	return nil, nil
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
	held, done := slices.Clone(tickets), make(chan struct{})
	for i := range tickets {
		tickets[i].source = fromNowhere
	}
	go func() {
		defer close(done)
		for i := range held {
			held[i].limiter.budget.giveBack(&held[i])
		}
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}
