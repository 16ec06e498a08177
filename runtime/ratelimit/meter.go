package ratelimit

import (
	"math"
	"slices"
	"time"
)

// meter enforces one instance's share of a limit while Redis is down. Its times are Uptimes.
//
// A call that costs more than the whole share is admitted when nothing else
// counts, and then counts for longer, so that the average is still the share.
type meter struct {
	spans []span // of a window, in the order of their expiry
	total int64

	level float64 // of a bucket, at the time below
	at    time.Duration
	taken int64
}

// span is permits that come free together.
type span struct {
	expires time.Duration
	permits int64
}

func (m *meter) take(cfg Config, instances int64, req *request, now time.Duration) verdict {
	if cfg.Algorithm.isBucket() {
		return m.takeFromBucket(cfg, float64(instances), req, now)
	}
	return m.takeFromWindow(cfg.Rate, instances, req.cost, now)
}

func (m *meter) takeFromWindow(rate Rate, instances, cost int64, now time.Duration) verdict {
	for len(m.spans) > 0 && m.spans[0].expires <= now {
		m.total -= m.spans[0].permits
		m.spans = m.spans[1:]
	}
	share := rate.Count / instances
	if excess := m.total + cost - share; excess > 0 && m.total > 0 {
		var retry time.Duration
		for _, s := range m.spans {
			if retry, excess = s.expires-now, excess-s.permits; excess <= 0 {
				break
			}
		}
		return verdict{retry: retry}
	}
	slot := rate.Per / slots
	expires := (now + max(rate.Per, rate.timeFor(cost*instances)) + slot).Truncate(slot)
	if n := len(m.spans); n == 0 || m.spans[n-1].expires < expires {
		m.spans = append(m.spans, span{expires: expires})
	}
	last := &m.spans[len(m.spans)-1]
	last.permits += cost
	m.total += cost
	return verdict{remaining: max(share-m.total, 0), reset: last.expires - now, receipt: int64(last.expires)}
}

func (m *meter) takeFromBucket(cfg Config, instances float64, req *request, now time.Duration) verdict {
	interval := float64(cfg.Rate.Per) / float64(cfg.Rate.Count) * instances
	drainTime := func(permits float64) time.Duration { return toDuration(math.Ceil(permits * interval)) }
	m.level, m.at = max(m.level-float64(now-m.at)/interval, 0), now

	highest := max(float64(cfg.Burst)/instances-float64(req.cost), 0)
	if cfg.Algorithm == Leaky {
		highest = req.depth / instances
	}
	if m.level > highest {
		return verdict{retry: drainTime(m.level - highest)}
	}
	v := verdict{remaining: int64(highest - m.level)}
	if cfg.Algorithm == Leaky {
		v.delay = drainTime(m.level)
	}
	m.level += float64(req.cost)
	m.taken += req.cost
	v.reset, v.receipt = drainTime(m.level), m.taken
	return v
}

func (m *meter) giveBack(algorithm Algorithm, permits, receipt int64) {
	if algorithm.isBucket() {
		if m.taken == receipt { // later calls were judged by the level with these permits in it
			m.level, m.taken = max(m.level-float64(permits), 0), m.taken-permits
		}
		return
	}
	if i := slices.IndexFunc(m.spans, func(s span) bool { return int64(s.expires) == receipt }); i >= 0 {
		m.total -= permits
		if m.spans[i].permits -= permits; m.spans[i].permits == 0 {
			m.spans = slices.Delete(m.spans, i, i+1)
		}
	}
}
