package ratelimit

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
)

const (
	// recheckPause is the longest that a refusal is trusted where permits can be given back.
	recheckPause = time.Second
	// outageRetry is the RetryAfter of the Deny policy.
	outageRetry = time.Second
	// partitions is how many of a Cluster's slots a limit uses. Only callers in one slot can share a script.
	partitions = 16
)

var (
	eventOutage = hub.Event{Kind: "ratelimit.outage", Level: slog.LevelWarn, Message: "a limiter decided without Redis"}
	eventRefund = hub.Event{Kind: "ratelimit.refund", Level: slog.LevelWarn, Message: "unused permits could not be given back"}
)

// budget is one limit on one instance. Limiters with one name and limit share it.
type budget struct {
	hub    *hub.Hub
	name   string
	prefix string
	tags   []string // of the partitions; nil but on a Cluster
	cfg    Config   // without Wait and Outage, which each limiter has for itself
	ledger *ledger
	peers  *headcount

	everyone  caller // of the empty by
	callers   *callerTable
	leases    sync.Map    // the blocks of all callers
	remembers atomic.Bool // callers has held one of this budget's
	stacked   atomic.Bool // some of its permits are taken on condition that other limiters agree
}

// ticket is a request and what became of it.
type ticket struct {
	request
	verdict
	limiter *Limiter
	source  source
	caller  *caller // of permits that are not from Redis
	block   *block
}

// source is where a call's permits came from, and so where they go back to.
type source uint8

const (
	fromNowhere source = iota
	fromRedis
	fromLease
	fromMeter
)

func budgetOf(h *hub.Hub, name string, cfg Config) *budget {
	cfg.Wait, cfg.Outage = 0, 0
	// The count is not part of the key, so that a deploy which changes it keeps the counters.
	id := fmt.Sprintf("%s:%v:%v", key.Escape(nil, name), cfg.Algorithm, cfg.Rate.Per)
	return hub.Shared(h, fmt.Sprint(id, cfg), func() *budget {
		b := &budget{hub: h, name: name, prefix: h.Prefix() + "~limit:" + id + ":", cfg: cfg, callers: callersOf(h)}
		for i := 0; i < partitions && h.OnCluster(); i++ {
			b.tags = append(b.tags, fmt.Sprintf("{%04x%x}", uint16(xxhash.Sum64String(id)), i))
		}
		b.peers = headcountOf(h, h.Prefix()+"~instances:"+id)
		h.SetGauge(b, b.gauge)
		b.ledger = newLedger(h, cfg, b.peers, b.deposit)
		if cfg.Lease > 0 {
			h.OnClose(b.endLeases)
		}
		return b
	})
}

func (b *budget) keyOf(by string) string {
	if by == "" {
		return b.prefix
	}
	text := key.String(append(make([]byte, 0, 256), b.prefix...), by)
	if b.tags != nil {
		text = append(text, b.tags[xxhash.Sum64String(by)%partitions]...)
	}
	return string(text)
}

// decide fills in the ticket's verdict, asking Redis only if it must. An error means that Redis gave no answer.
func (b *budget) decide(ctx context.Context, t *ticket) (err error) {
	c := b.known(t.key)
	if b.spendLease(c, t) {
		return nil
	}
	if t.verdict = (verdict{retry: c.refusedFor(&t.request)}); t.retry > 0 {
		return nil
	}
	if t.verdict, err = b.ledger.takes.Do(ctx, sentRequest{request: t.request}); err != nil {
		return err
	}
	if t.retry == 0 {
		t.source = fromRedis
		b.shadow(c, t.cost)
		return nil
	}
	c = b.remember(t.key)
	c.refusal.Store(b.newRefusal(t))
	b.spendLease(c, t) // a concurrent call may have leased the last permits
	return nil
}

// shadow counts permits from Redis against the instance's share too, if it knows the caller. Otherwise
// a Redis that fails now and then would give a caller at its limit the share on top.
func (b *budget) shadow(c *caller, permits int64) {
	if c == nil {
		return
	}
	instances := b.peers.instances()
	within := request{cost: min(permits, max(b.cfg.quota()/instances, 1)), depth: float64(b.cfg.Burst)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meter.take(b.cfg, instances, &within, hub.Uptime())
}

func (b *budget) spendLease(c *caller, t *ticket) bool {
	if b.cfg.Lease == 0 || !c.spend(t.cost, t) {
		return false
	}
	t.source, t.caller = fromLease, c
	return true
}

func (b *budget) newRefusal(t *ticket) *refusal {
	trusted := t.retry
	if b.cfg.Lease > 0 {
		trusted = min(trusted, b.cfg.leaseLife())
	} else if b.stacked.Load() {
		trusted = min(trusted, recheckPause)
	}
	now := hub.Uptime()
	return &refusal{cost: t.cost, depth: t.depth, retryAt: now + t.retry, forgetAt: now + trusted}
}

// decideAlone fills in the ticket's verdict by the policy, since Redis failed.
func (b *budget) decideAlone(policy Outage, t *ticket, failure error) {
	b.hub.Report(eventOutage, b.name, failure)
	switch policy {
	case Allow:
		t.verdict = verdict{remaining: b.cfg.quota()}
	case Deny:
		t.verdict = verdict{retry: outageRetry}
	case Local:
		c := b.remember(t.key)
		c.mu.Lock()
		defer c.mu.Unlock()
		if t.verdict = c.meter.take(b.cfg, b.peers.instances(), &t.request, hub.Uptime()); t.retry == 0 {
			t.source, t.caller = fromMeter, c
		}
	}
}

// giveBack returns the ticket's permits, if it has any.
func (b *budget) giveBack(t *ticket) {
	switch c := t.caller; {
	case t.source == fromMeter:
		c.mu.Lock()
		c.meter.giveBack(b.cfg.Algorithm, t.cost, t.receipt)
		c.mu.Unlock()
	case t.source == fromRedis, t.source == fromLease && !c.unspend(t.block, t.cost):
		b.refund(refund{t.key, t.cost, t.receipt})
	}
}

func (b *budget) refund(r refund) {
	if _, err := b.ledger.refunds.Do(context.Background(), r); err != nil {
		b.hub.Report(eventRefund, b.name, err)
	} else if c := b.known(r.key); c != nil {
		c.refusal.Store(nil)
	}
}
