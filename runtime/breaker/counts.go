package breaker

import (
	"slices"
	"time"
)

// buckets is how many steps a window moves in.
const buckets = 10

// counts is what one instance has seen of a closed circuit. It is the source of
// its reports, and all there is to go by without Redis.
type counts struct {
	ring   [buckets]bucket
	newest int64 // the step of the latest bucket

	streak []time.Duration // with Failures: when each since the last success happened
	unsent int             // failures not reported yet
}

type bucket struct{ successes, failures, unsent int64 }

func (c *counts) current() *bucket { return &c.ring[c.newest%buckets] }

// advance adds successes to the latest bucket, and then moves the window on to now.
func (c *counts) advance(r *rules, now time.Duration, successes int64) {
	c.current().successes += successes
	c.current().unsent += successes
	step := int64(now / (r.window / buckets))
	for c.newest = max(c.newest, step-buckets); c.newest < step; {
		c.newest++
		*c.current() = bucket{}
	}
}

func (c *counts) addFailure(r *rules, now, succeededAt time.Duration) {
	c.current().failures++
	c.unsent++
	if r.failures > 0 {
		c.streak = append(c.streak, now)
		c.trimStreak(r, max(succeededAt, now-r.window))
	}
}

// trimStreak forgets the failures from before since.
func (c *counts) trimStreak(r *rules, since time.Duration) {
	old, _ := slices.BinarySearch(c.streak, since)
	c.streak = slices.Delete(c.streak, 0, max(old, len(c.streak)-r.failures))
	c.unsent = min(c.unsent, len(c.streak))
}

// crossed reports whether these counts alone would open the breaker.
func (c *counts) crossed(r *rules) bool {
	if r.failures > 0 {
		return len(c.streak) >= r.failures
	}
	var calls, failures int64
	for _, b := range c.ring {
		calls, failures = calls+b.successes+b.failures, failures+b.failures
	}
	return calls >= int64(r.min) && float64(failures)/float64(calls) >= r.ratio
}

// takeSuccesses appends an age in microseconds and a number for each bucket with unreported successes.
func (c *counts) takeSuccesses(r *rules, args []any) []any {
	for age := range min(buckets, c.newest+1) {
		if b := &c.ring[(c.newest-age)%buckets]; b.unsent > 0 {
			args = append(args, age*(r.window/buckets).Microseconds(), b.unsent)
			b.unsent = 0
		}
	}
	return args
}
