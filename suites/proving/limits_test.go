//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// limiter is the workload of one method of Limits, which it calls faster than its rate.
type limiter struct {
	fleet  *fleet
	method string
	call   func(*RedisLimits, context.Context) error
	// most is how many calls the algorithm may admit within a time.
	most func(time.Duration) int
	// admitted holds recent calls by who decided: an instance on its own, or nil for Redis.
	admitted map[*instance][]span
}

type span struct{ began, ended time.Time }

func (f *fleet) limiters() (all []workload) {
	windows := func(d time.Duration) int { return 4 * (int(d/time.Second) + 1) }
	for _, l := range []*limiter{
		{method: "Sliding", call: (*RedisLimits).Sliding, most: windows},
		{method: "Log", call: (*RedisLimits).Log, most: windows},
		{method: "Fixed", call: (*RedisLimits).Fixed, most: func(d time.Duration) int { return windows(d) + 4 }},
		{method: "Token", call: (*RedisLimits).Token, most: func(d time.Duration) int { return 5 + int(4*d/time.Second) }},
		{method: "Leaky", call: (*RedisLimits).Leaky, most: func(d time.Duration) int { return 2 + int(40*d/time.Second) }},
		{method: "Leased", call: (*RedisLimits).Leased, most: windows},
		{method: "Deny", call: (*RedisLimits).Deny, most: windows},
		{method: "Allow", call: (*RedisLimits).Allow, most: windows},
	} {
		l.fleet, l.admitted = f, map[*instance][]span{}
		all = append(all, workload{name: "limiter " + l.method, round: l.round})
	}
	return all
}

func (l *limiter) round(ctx context.Context, _ int64) error {
	a, b := l.fleet.a, l.fleet.b
	return join(l.take(ctx, a), l.take(ctx, b), l.take(ctx, a), l.take(ctx, b))
}

func (l *limiter) take(ctx context.Context, on *instance) error {
	outages, began := on.events("ratelimit.outage", l.method), time.Now()
	err := l.call(on.limits, ctx)
	call := span{began, time.Now()}
	if err != nil && !errors.Is(err, ratelimit.ErrLimited) {
		return broken(err)
	}
	if on.events("ratelimit.outage", l.method) == outages {
		if err != nil {
			return nil
		}
		return l.admit(nil, call)
	}
	switch {
	case l.method == "Deny" && !errors.Is(err, rediskit.ErrUnavailable):
		return errors.New("outage=deny did not refuse a call in an outage")
	case l.method == "Allow":
		return join(broken(err), rediskit.ErrUnavailable)
	case err == nil:
		return join(l.admit(on, call), rediskit.ErrUnavailable)
	}
	return rediskit.ErrUnavailable
}

// admit checks each run of calls that ends with this one. A slow call only widens its time.
func (l *limiter) admit(by *instance, call span) error {
	calls := append(l.admitted[by], call)
	calls = slices.Delete(calls, 0, max(0, len(calls)-32))
	l.admitted[by] = calls
	for i, first := range calls {
		count, within := len(calls)-i, call.ended.Sub(first.began)
		most := l.most(within)
		if l.fleet.embedded {
			most *= 2 // with this many keys lifetimes pass in steps, so a counter can expire a step early
		}
		if count > most && (by != nil || !l.fleet.damage.since(first.began, lost, rolledBack)) {
			return fmt.Errorf("%d calls were admitted within %v (without Redis: %t)", count, within, by != nil)
		}
	}
	return nil
}
