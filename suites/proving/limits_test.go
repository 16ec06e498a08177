//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	most   bound
	// granted checks a call that Redis admitted.
	granted func(span) error
	// alone holds the calls that each instance admitted without Redis.
	alone map[*instance]*admissions
}

// A bound says how many calls may be admitted within a time by one of so many instances. Redis counts as one of one.
type bound func(within time.Duration, instances int) int

func windows(within time.Duration, instances int) int {
	if share := 4 / instances; share > 0 {
		return share * (int(within/time.Second) + 1)
	}
	return paced(1, 4)(within, instances)
}

// fixedWindows allows for the edge of a window, which only Redis has.
func fixedWindows(within time.Duration, instances int) int {
	if instances == 1 {
		within += time.Second
	}
	return windows(within, instances)
}

func paced(burst, perSecond int) bound {
	return func(within time.Duration, instances int) int {
		return max(burst/instances, 1) + int(math.Ceil(within.Seconds()*float64(perSecond)/float64(instances)))
	}
}

var limits = []limiter{
	{method: "Sliding", call: (*RedisLimits).Sliding, most: windows},
	{method: "Log", call: (*RedisLimits).Log, most: windows},
	{method: "Fixed", call: (*RedisLimits).Fixed, most: fixedWindows},
	{method: "Token", call: (*RedisLimits).Token, most: paced(4, 4)},
	{method: "Leaky", call: (*RedisLimits).Leaky, most: paced(1, 40)},
	{method: "Leased", call: (*RedisLimits).Leased, most: windows},
	{method: "Deny", call: (*RedisLimits).Deny, most: windows},
	{method: "Allow", call: (*RedisLimits).Allow, most: windows},
}

func (f *fleet) limiters() (all []*limiter) {
	for _, l := range limits {
		l.fleet, l.alone = f, map[*instance]*admissions{f.a: {}, f.b: {}}
		most := l.most
		if f.embedded { // with this many keys lifetimes pass in steps, so a counter can expire a step early
			most = func(within time.Duration, instances int) int { return 2 * l.most(within, instances) }
		}
		l.granted = grants(most, f.damage)
		all = append(all, &l)
	}
	return all
}

func (l *limiter) workload() workload { return workload{name: "limiter " + l.method, round: l.round} }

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
		return l.granted(call)
	}
	switch {
	case l.method == "Deny" && !errors.Is(err, rediskit.ErrUnavailable):
		return errors.New("outage=deny did not refuse a call in an outage")
	case l.method == "Allow":
		return join(broken(err), rediskit.ErrUnavailable)
	case err == nil:
		return join(l.admitAlone(on, call), rediskit.ErrUnavailable)
	}
	return rediskit.ErrUnavailable
}

// admitAlone holds an instance to its share of the limit.
func (l *limiter) admitAlone(on *instance, call span) error {
	_, err := l.alone[on].add(call, l.most, l.fleet.size())
	if err != nil && on.peersOf(l.method) < l.fleet.size() {
		*l.alone[on] = nil
		return degraded("the last known number of instances is too low")
	}
	return err
}

// grants returns the check of the calls that Redis admits, which holds unless it loses its counters.
func grants(most bound, harms damage) func(span) error {
	var granted admissions
	return func(call span) error {
		if since, err := granted.add(call, most, 1); err != nil && !harms.since(since, lost, rolledBack) {
			return err
		}
		return nil
	}
}

type span struct{ began, ended time.Time }

// admissions is the latest calls that were admitted, in any order.
type admissions []span

// add checks each run of calls that ends with this one, and says when one that is
// over the bound began. A slow call only widens its run's time.
func (a *admissions) add(call span, most bound, instances int) (since time.Time, err error) {
	*a = append(slices.Delete(*a, 0, max(0, len(*a)-32)), call)
	whole := call
	for i, earlier := range slices.Backward(*a) {
		if earlier.began.Before(whole.began) {
			whole.began = earlier.began
		}
		if earlier.ended.After(whole.ended) {
			whole.ended = earlier.ended
		}
		if count, within := len(*a)-i, whole.ended.Sub(whole.began); count > most(within, instances) {
			return whole.began, fmt.Errorf("%d calls were admitted within %v, by one of %d", count, within, instances)
		}
	}
	return since, nil
}
