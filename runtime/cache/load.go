package cache

import (
	"context"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

// putBack, as the lifetime of a fill without an entry, restores the entry under the lease.
const putBack = 1

// keepLeases renews the lookups' leases and tokens until the hold is released.
func (m *engine) keepLeases(lookups []*lookup) *lease.Hold {
	leases := make([]string, len(lookups))
	for i, l := range lookups {
		leases[i] = l.flight.lease
	}
	return lease.Keep(leaseRenewal, func() bool {
		commands := make([]hub.Command, len(lookups))
		var tags []string
		for i, l := range lookups {
			commands[i] = renewScript.Command([]string{l.key}, leases[i], leaseLife.Milliseconds())
			tags = m.floors.beside(append(tags, l.tags...), m.hub, l.key)
		}
		m.fences.Extend(tags, time.Minute) // the entry is worthless if its tokens expire during the load
		// Without waiting: a renewal that comes late finds no lease and does nothing.
		go m.hub.DoAll(context.Background(), commands)
		return true
	})
}

// load calls the source for lookups that hold a lease or a turn, or need
// neither, and passes the results on to Redis and to the callers who wait.
func (m *engine) load(ctx context.Context, lookups []*lookup, load loader) error {
	began := hub.Uptime()
	for _, l := range lookups {
		if l.state == leased {
			l.flight.began = began
		}
	}
	err := load(ctx, lookups)
	fills := make([]fill, 0, 1)
	for _, l := range lookups {
		if err != nil {
			l.err, l.omitted = err, false
		}
		switch l.state {
		case leased:
			l.flight.outcome, l.flight.floor = m.conclude(ctx, l), l.floor
			fills = append(fills, fill{lookup: l})
		case unleasable:
			l.turn.began, l.turn.outcome, l.turn.fingerprint = began, m.outcomeOf(ctx, l), m.fingerprint
		}
		l.state, l.source = answered, call.Inner
	}
	if len(fills) > 0 {
		m.fill(ctx, fills)
	}
	return err
}

// fill is an entry on its way to Redis.
type fill struct {
	*lookup
	resultTokens []string
}

// fill stores the entries whose leases still stand, and ends the flights.
func (m *engine) fill(ctx context.Context, fills []fill) {
	if m.hints != nil {
		m.checkResultTags(ctx, fills)
	}
	requests := make([]fillRequest, len(fills))
	for i := range fills {
		requests[i] = m.fillRequest(&fills[i])
	}
	// The fills go out even if ctx has ended; only the wait for them does not.
	const part = 2048
	for from := 0; from < len(fills); from += part {
		to := min(from+part, len(fills))
		m.extendTags(fills[from:to], requests[from:to])
		for i, pending := range m.fills.StartAll(requests[from:to]) {
			f := &fills[from+i]
			if stood, _ := pending.Wait(ctx); stood && requests[from+i].entry != "" {
				m.noteExpiry(f.lookup)
			}
			m.landFlight(f.lookup)
		}
	}
}

// extendTags has the tags last as long as the entries that are about to be stored.
func (m *engine) extendTags(fills []fill, requests []fillRequest) {
	var tags []string
	var longest int64
	for i, r := range requests {
		if r.entry != "" {
			tags, longest = append(tags, fills[i].tags...), max(longest, r.ms)
		}
	}
	if len(tags) > 0 {
		m.fences.Extend(tags, time.Duration(longest)*time.Millisecond)
	}
}

func (m *engine) fillRequest(f *fill) fillRequest {
	request := fillRequest{key: f.key, lease: f.flight.lease}
	if f.life == 0 || f.floor == 0 {
		if o := f.flight.outcome; o.state == abandoned || o.err != nil {
			request.ms = putBack
		}
		return request
	}
	stamp, _ := stampWith(m.fingerprint, f.tokens)
	f.entry.stamp, _ = stampWith(mix(stamp, f.floor), f.resultTokens)
	f.entry.expires = time.UnixMicro(f.flight.claimed.Micros).Add(hub.Uptime() - f.flight.granted + f.life).UnixMilli()
	stay := f.life + m.config.Stale
	request.entry, request.ms, request.floors = f.entry.encode(), fence.Millis(stay), m.floors
	return request
}

// checkResultTags gets the tokens of tags that only the results revealed, and
// stores no entry one of whose tags a write has touched since the claim.
func (m *engine) checkResultTags(ctx context.Context, fills []fill) {
	var tags []string
	var owners []*fill
	var longest time.Duration
	for i := range fills {
		f := &fills[i]
		// The lease says nothing of these tags, so it vouches for nobody who joins after they are checked.
		m.flights.seal(f.flight)
		if f.life == 0 {
			if f.flight.outcome.err == nil && !f.missing {
				f.flight.floor = 0
			}
			continue
		}
		m.hint(f.key, f.entry.tagIDs)
		for tags = m.tagKeys(tags, f.entry.tagIDs); len(owners) < len(tags); {
			owners = append(owners, f)
		}
		longest = max(longest, f.life+m.config.Stale)
	}
	doubt := m.inDoubt(tags...)
	for i, token := range m.fences.Tokens(ctx, tags, longest, func(i int) fence.Moment { return owners[i].flight.claimed }) {
		f := owners[i]
		if f.resultTokens = append(f.resultTokens, token.Value); !token.Quiet || doubt {
			f.life, f.flight.floor = 0, 0
		}
	}
}
