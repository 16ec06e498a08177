package cache

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// maxRounds is how many leases a caller sees end without an answer before it
// loads by turns. Results that are never stored would otherwise have the whole
// fleet queue for one lease.
const maxRounds = 4

// loader calls the source, and sets err or omitted in each lookup, or appraises its value.
// Its own error is a failure of them all, and of the call.
type loader func(context.Context, []*lookup) error

// resolve answers lookups that have been read once, with decode for those found. It never waits for a lease
// while it holds one, so callers with overlapping keys cannot deadlock.
func (m *engine) resolve(ctx context.Context, lookups []*lookup, load loader, decode func(*lookup)) error {
	arrived := hub.Uptime()
	for _, l := range lookups {
		l.arrived = arrived
	}
	for {
		for _, l := range those(lookups, found) {
			decode(l)
		}
		if all(lookups, answered) {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := m.loadWhatIsFree(ctx, lookups, load); err != nil {
			return err
		}
		for i, l := range those(lookups, awaiting) {
			// The leases of a batch end together, so one wait and one read serve for all.
			if l.state = unread; i == 0 {
				m.await(ctx, l)
			}
		}
		m.read(ctx, lookups)
		for _, l := range lookups {
			if l.rounds >= maxRounds && (l.state == vacant || l.state == awaiting) {
				l.state = unleasable
			}
		}
	}
}

// loadWhatIsFree takes the leases and turns that it can, and makes one call of the source for them.
func (m *engine) loadWhatIsFree(ctx context.Context, lookups []*lookup, load loader) error {
	defer m.giveUp(lookups)
	m.claim(ctx, those(lookups, vacant))
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, l := range those(lookups, unreachable) {
		m.report(eventUnreachable, l.err)
		if m.config.Outage == OutageFail {
			return fmt.Errorf("cache: %s: %w", m.name, l.err)
		}
		l.state, l.err = unleasable, nil
	}
	mine := those(lookups, leased)
	if len(mine) > 0 {
		defer m.keepLeases(mine).Release()
	}
	if err := m.takeTurns(ctx, those(lookups, unleasable)); err != nil {
		return err
	}
	loading := mine
	if len(mine) < len(lookups) {
		loading = slices.DeleteFunc(slices.Clone(lookups), func(l *lookup) bool {
			return l.state != leased && l.state != unleasable && l.state != alone
		})
	}
	if len(loading) == 0 {
		return nil
	}
	return m.load(ctx, loading, load)
}

// claim asks for the leases of vacant lookups.
func (m *engine) claim(ctx context.Context, lookups []*lookup) {
	if lookups = m.mintTokens(ctx, lookups); len(lookups) == 0 {
		return
	}
	requests := make([]claimRequest, len(lookups))
	for i, l := range lookups {
		stamp, _ := stampWith(m.fingerprint, l.tokens)
		// Before Redis has the lease, so that whoever sees it there finds the flight here.
		l.flight, _ = m.flights.join(newLease(stamp))
		requests[i] = claimRequest{l.key, claimTerms(l.flight.lease, l.held, l.keep), m.floors}
	}
	sent := hub.Uptime()
	for i, r := range m.claims.DoAll(ctx, requests) {
		l, reply := lookups[i], r.Value
		node := m.hub.Node(l.key)
		switch {
		case r.Err != nil:
			l.state, l.err = unreachable, r.Err // giveUp returns the lease, in case it was taken
		case reply.taken:
			l.state, l.floor = leased, reply.floor
			l.flight.claimed = fence.Moment{Uptime: sent, Micros: reply.micros, Node: node}
			l.flight.granted = hub.Uptime()
			if reply.junk {
				m.report(eventCorrupt, nil)
			}
		default:
			m.landFlight(l)
			l.held, l.floor = reply.held, reply.floor
			// What looks replaceable may only be newer than the tokens that were read.
			if m.judge(l, "", nil); l.state == vacant && len(l.tags) > 0 {
				l.state = unread
			}
			if l.state != awaiting {
				l.rounds++
			}
		}
	}
}

// mintTokens gives a token to each tag that lacks one, and returns the lookups that can go on to a claim.
func (m *engine) mintTokens(ctx context.Context, lookups []*lookup) []*lookup {
	var tags []string
	for _, l := range lookups {
		for i, token := range l.tokens {
			if !fence.IsToken(token) {
				tags = append(tags, l.tags[i])
			}
		}
	}
	if len(tags) == 0 {
		return lookups
	}
	minted := m.fences.Tokens(ctx, tags, time.Minute, nil) // the load and the fill extend them
	for _, l := range lookups {
		for i, token := range l.tokens {
			if fence.IsToken(token) {
				continue
			}
			switch l.tokens[i] = minted[0].Value; {
			case minted[0].Err != nil:
				l.state, l.err = unreachable, minted[0].Err
			case !fence.IsToken(l.tokens[i]) && l.state == vacant:
				l.state = unleasable
			}
			minted = minted[1:]
		}
	}
	return those(lookups, vacant)
}

// await waits for the lease that the lookup saw in Redis.
func (m *engine) await(ctx context.Context, l *lookup) {
	id := l.held[:leaseIDLen]
	stamp, _ := stampWith(m.fingerprint, l.tokens)
	f := m.flights.await(ctx, id, func() bool {
		now, err := m.reader().Do(ctx, readRequest{key: l.key})
		return err == nil && strings.HasPrefix(now.value, id) && leaseStands(now.value, stamp, m.hub.Node(l.key).Now())
	})
	if f == nil || f.deserted {
		return
	}
	l.rounds++
	// The lease stood after this caller arrived, so no write had ended since the load began.
	if l.arrived < f.began || f.floor == l.floor && f.floor != 0 || f.outcome.state == uncopyable {
		m.share(l, f.outcome)
	}
}

// share gives the lookup what another caller's load left, if it can.
func (m *engine) share(l *lookup, o outcome) {
	switch {
	case o.state == uncopyable:
		l.state = alone
	case o.state == abandoned, o.ofBatch && !l.batch:
	case o.err != nil:
		l.state, l.err, l.source = answered, o.err, call.Inner
	default:
		m.answer(l, entry{record: o.record}, call.Inner)
	}
}

// takeTurns waits for each lookup's turn, unless a load that began after its arrival answers it.
func (m *engine) takeTurns(ctx context.Context, lookups []*lookup) error {
	if len(lookups) > 1 { // one order for all callers rules out a deadlock
		lookups = slices.Clone(lookups)
		slices.SortFunc(lookups, func(a, b *lookup) int { return strings.Compare(a.key, b.key) })
	}
	for i, l := range lookups {
		if i > 0 && l.key == lookups[i-1].key {
			l.state = alone
			continue
		}
		t := m.turns.take(ctx, l.key)
		if t == nil {
			return ctx.Err()
		}
		if l.arrived < t.began && t.fingerprint == m.fingerprint {
			m.share(l, t.outcome)
		}
		if l.state == unleasable {
			l.turn = t
		} else {
			m.turns.pass(t)
		}
	}
	return nil
}

func (m *engine) landFlight(l *lookup) {
	m.flights.land(l.flight)
	l.flight = nil
}

// giveUp returns the leases and turns that a failure, a cancellation or a panic left over.
func (m *engine) giveUp(lookups []*lookup) {
	for _, l := range lookups {
		if l.flight != nil {
			m.fills.Start(fillRequest{key: l.key, lease: l.flight.lease, ms: putBack})
			m.landFlight(l)
		}
		if l.turn != nil {
			m.turns.pass(l.turn)
			l.turn = nil
		}
	}
}
