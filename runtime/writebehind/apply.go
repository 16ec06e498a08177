package writebehind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	// refusedPause follows a refusal by the kit itself, such as an open breaker, which is no attempt.
	refusedPause = 500 * time.Millisecond
	maxErrorText = 1024
)

// runJob applies a job and records the outcome, both inside its evictions: a
// load that saw the queued value must not fill the cache once that is gone.
func (p *pass) runJob(ctx context.Context, j *job) {
	args, positions, ids := j.contents()
	recorded := false
	record := func(err error) error {
		recorded = true
		p.record(ctx, j, ids, err)
		return err
	}
	err := call.Contain(func() error {
		calls, err := j.sink.decode(args)
		if err != nil {
			return err
		}
		return calls.evict(ctx, func(ctx context.Context) error {
			if !p.leased(ctx) {
				return record(errLeaseLost)
			}
			ctx, cancel := context.WithTimeout(ctx, j.sink.config.Timeout)
			defer cancel()
			return record(call.Contain(func() error {
				return j.sink.applies.Do(ctx, func(ctx context.Context) error { return calls.apply(ctx, positions, j.bulk) })
			}))
		})
	})
	if !recorded {
		_ = record(errors.Join(errors.New("it was not called"), err))
	}
}

func (p *pass) record(ctx context.Context, j *job, ids []any, failure error) {
	first := j.shares[0].chain
	switch attempts := first.attempts + 1; {
	case failure == nil:
		p.heed(p.dones.Do(context.WithoutCancel(ctx), ids))
		p.advance(j, &p.applied)
	case ctx.Err() != nil: // the pass is over, and the call is not to blame
	case j.bulk:
		j.split = true
		p.hub.Report(eventRetry, p.fullName(j.sink.name), failure)
	case errors.Is(failure, call.ErrRefused):
		p.postpone(ctx, j, first.attempts, refusedPause, failure)
	case attempts < j.sink.config.Attempts:
		p.postpone(ctx, j, attempts, p.pauseAfter(attempts), failure)
	default:
		p.hub.Report(eventDead, p.fullName(j.sink.name), failure)
		text := failure.Error()
		p.settle(ctx, "dead", text[:min(len(text), maxErrorText)], ids)
		p.advance(j, &p.failed)
	}
}

// advance takes the job's steps off their chains, and counts them.
func (p *pass) advance(j *job, count *int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, share := range j.shares {
		c := share.chain
		c.steps, c.attempts = c.steps[share.steps:], 0
		*count += share.steps
	}
}

// postpone holds the job's key until the pause is over.
func (p *pass) postpone(ctx context.Context, j *job, attempts int, pause time.Duration, failure error) {
	c := j.shares[0].chain
	p.hub.Report(eventRetry, p.fullName(j.sink.name), failure)
	p.settle(ctx, "retry", fmt.Sprint(attempts, pause.Milliseconds()), []any{c.key})
	p.mu.Lock()
	defer p.mu.Unlock()
	c.steps, p.held[c.key], p.next = nil, true, min(p.next, pause)
	p.failed++
}

func (p *pass) settle(ctx context.Context, verb, detail string, ids []any) {
	p.heed(p.hub.Do(context.WithoutCancel(ctx), p.settling(verb, detail, ids)))
}

func (p *pass) settling(verb, detail string, ids ...[]any) hub.Command {
	return settleScript.Command(p.keys, append([]any{p.token, verb, detail}, slices.Concat(ids...)...)...)
}

// newDones returns the batcher that settles the calls which the workers have applied.
func (p *pass) newDones() *hub.Batcher[[]any, hub.Reply] {
	return hub.NewBatcher(p.hub, hub.Merge[[]any, hub.Reply]{
		Key:   func(*[]any) string { return p.keys[0] },
		Build: func(ids [][]any) hub.Command { return p.settling("done", "", ids...) },
		Read: func(reply hub.Reply, _ [][]any, replies []hub.Reply) error {
			for i := range replies {
				replies[i] = reply
			}
			return nil
		},
	})
}

// heed ends the pass if settling failed: a key's next call must not be applied while this one may be repeated.
func (p *pass) heed(reply hub.Reply, err error) {
	if err == nil && reply.Value != int64(1) {
		err = errLeaseLost
	}
	if err != nil {
		p.abort(err)
	}
}
