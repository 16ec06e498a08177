package writebehind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	entryFields = 7 // in the reply of page.lua
	// busyPass is the number of calls from which the next pass follows at once.
	busyPass = 512
)

var errLeaseLost = errors.New("the lease on the queue ran out")

// entry is a queued call, as page.lua gives it.
type entry struct {
	id, version, key, method, args string

	attempts int           // of its key's oldest call
	wait     time.Duration // until the next of them
}

func (q *Queue) flushUntilClosed(ctx context.Context) {
	timer := time.NewTimer(q.methods.Load().interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-q.wakeup:
		}
		p := &pass{Queue: q, roster: q.methods.Load(), token: lease.Token(), held: map[string]bool{}}
		p.next, p.dones = p.interval, p.newDones()
		if err := p.run(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, hub.ErrDown) {
			q.hub.Report(eventFailed, q.name, err)
		}
		timer.Reset(min(p.next, q.methods.Load().interval))
	}
}

// pass is one flush of the calls that were queued when it began.
type pass struct {
	*Queue
	*roster
	token  string
	dones  *hub.Batcher[[]any, hub.Reply]
	abort  context.CancelCauseFunc
	expiry *time.Timer // cancels the calls under way at leaseEnds

	mu              sync.Mutex
	leaseEnds       time.Duration   // an Uptime, well before Redis lets the lease go
	held            map[string]bool // keys whose oldest call stays queued, and so all their calls
	next            time.Duration   // the pause before the next pass
	applied, failed int
}

func (p *pass) run(ctx context.Context) error {
	ctx, p.abort = context.WithCancelCause(context.WithValue(ctx, flushingKey{}, p.Queue))
	defer p.abort(nil)
	p.expiry = time.AfterFunc(p.lease, func() { p.abort(errLeaseLost) })
	defer p.expiry.Stop()
	last, err := p.changeLease(ctx, "take")
	if last == "" {
		if err != nil && !errors.Is(err, hub.ErrDown) {
			p.release(ctx) // only the reply may be lost
		}
		return err
	}
	defer p.release(ctx)
	defer lease.Keep(p.lease/5, func() bool { return p.renew(ctx) }).Release()

	for from := "-"; ctx.Err() == nil; {
		entries, err := p.readPage(ctx, from, last)
		if len(entries) == 0 {
			if p.applied >= busyPass {
				p.next = 0
			}
			return err
		}
		applied, failed := p.applied, p.failed
		p.applyPage(ctx, entries)
		if p.applied == applied && p.failed > failed {
			break // the sink seems to be down, so spare it the rest
		}
		from = "(" + entries[len(entries)-1].id
	}
	return context.Cause(ctx)
}

func (p *pass) changeLease(ctx context.Context, verb string) (string, error) {
	sent := hub.Uptime()
	reply, err := p.Queue.run(ctx, leaseScript, verb, p.token, p.lease.Milliseconds())
	if err != nil || reply[0] == "" {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leaseEnds = sent + p.lease*3/5
	p.expiry.Reset(p.leaseEnds - hub.Uptime())
	return reply[0], nil
}

func (p *pass) renew(ctx context.Context) bool {
	if reply, err := p.changeLease(ctx, "renew"); reply == "" && err == nil {
		p.abort(errLeaseLost)
	}
	return ctx.Err() == nil
}

// leased reports whether no other instance can have taken over. It reads the
// clock because a process that was frozen may run before its timers do.
func (p *pass) leased(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if hub.Uptime() > p.leaseEnds {
		p.abort(errLeaseLost)
	}
	return ctx.Err() == nil
}

func (p *pass) release(ctx context.Context) {
	_, _ = p.changeLease(context.WithoutCancel(ctx), "release") // else it runs out by itself
}

func (p *pass) readPage(ctx context.Context, from, last string) (entries []entry, err error) {
	reply, err := p.Queue.run(ctx, pageScript, from, last)
	if len(reply)%entryFields != 0 {
		return nil, fmt.Errorf("a page has %d fields", len(reply))
	}
	for f := range slices.Chunk(reply, entryFields) {
		attempts, _ := strconv.Atoi(f[5])
		wait, _ := strconv.Atoi(f[6])
		entries = append(entries, entry{f[0], f[1], f[2], f[3], f[4], attempts, time.Duration(wait) * time.Millisecond})
	}
	return entries, err
}
