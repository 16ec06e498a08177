package ratelimit

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// The bounds of a Config. They keep every number exact in Lua, which has 53 bits.
const (
	maxPermits = 1_000_000_000_000
	minPeriod  = time.Millisecond
	maxPeriod  = 366 * 24 * time.Hour
)

// slots is how many sub-windows a period has, here and in sliding.lua.
const slots = 32

// Rate is a number of permits per period: 100/s is Rate{Count: 100, Per: time.Second}.
type Rate struct {
	Count int64
	Per   time.Duration
}

// String returns the rate as a directive has it, such as "100/s" or "17/30s".
func (r Rate) String() string {
	period := r.Per.String()
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour}} {
		if r.Per == unit.size {
			period = unit.name
		} else if r.Per > 0 && r.Per%unit.size == 0 {
			period = fmt.Sprint(int64(r.Per/unit.size), unit.name)
		}
	}
	return fmt.Sprint(r.Count, "/", period)
}

// micros returns the period as the scripts have it.
func (r Rate) micros() int64 { return (r.Per + time.Microsecond - 1).Microseconds() }

// timeFor returns how long the rate takes to supply this many permits.
func (r Rate) timeFor(permits int64) time.Duration {
	return toDuration(float64(permits) * float64(r.Per) / float64(r.Count))
}

// toDuration stops at over a century, so that sums cannot overflow.
func toDuration(nanoseconds float64) time.Duration { return time.Duration(min(nanoseconds, 1<<62)) }

// Algorithm is a way to count permits.
type Algorithm uint8

const (
	// Sliding admits no more than the rate in any window. It keeps counters for
	// 32 sub-windows, so a permit comes free up to 1/32 of a period late.
	Sliding Algorithm = iota
	// Log is like Sliding but exact, and stores an entry for each grant.
	Log
	// Fixed admits the rate in each period of the clock, and so up to twice the rate across a boundary.
	Fixed
	// Token admits a burst at once, and refills at the rate.
	Token
	// Leaky spaces calls evenly. A call waits for its turn in a queue.
	Leaky
)

// String returns the algorithm's name in a directive, such as "sliding".
func (a Algorithm) String() string {
	if a > Leaky {
		return fmt.Sprintf("Algorithm(%d)", a)
	}
	return [...]string{"sliding", "log", "fixed", "token", "leaky"}[a]
}

func (a Algorithm) isBucket() bool { return a == Token || a == Leaky }

// Outage says what becomes of calls while Redis cannot be reached.
type Outage uint8

const (
	// Local has each instance enforce the rate divided by the last known number of instances.
	Local Outage = iota
	// Allow admits every call.
	Allow
	// Deny refuses every call.
	Deny
)

// Config describes a limiter. The zero Config is a sliding window of 100/s.
type Config struct {
	// Rate is the limit for each caller, across all instances.
	Rate Rate
	// Algorithm is how permits are counted.
	Algorithm Algorithm
	// Burst is the size of a Token bucket or the depth of a Leaky queue. Zero means Rate.Count.
	Burst int64
	// Wait is how long a call may block for a permit before it is refused.
	Wait time.Duration
	// Lease has an instance take short-lived blocks of this many permits and spend them without a round trip.
	Lease int64
	// Outage is the policy while Redis is down.
	Outage Outage
}

func (c Config) withDefaults() Config {
	c.Rate = cmp.Or(c.Rate, Rate{Count: 100, Per: time.Second})
	if c.Algorithm.isBucket() {
		c.Burst = cmp.Or(c.Burst, c.Rate.Count)
	}
	return c
}

// capacity returns the greatest cost that can ever be admitted.
func (c Config) capacity() int64 {
	if c.Algorithm == Token {
		return c.Burst
	}
	return max(c.Rate.Count, c.Burst)
}

// quota returns the permits that a new caller can take at once.
func (c Config) quota() int64 { return cmp.Or(c.Burst, c.Rate.Count) }

func (c Config) check() error {
	switch {
	case c.Rate.Count < 1 || c.Rate.Count > maxPermits:
		return fmt.Errorf("the rate is %v; its count must be from 1 to 1e12", c.Rate)
	case c.Rate.Per < minPeriod || c.Rate.Per > maxPeriod:
		return fmt.Errorf("the rate is %v; its period must be from 1ms to 366 days", c.Rate)
	case c.Algorithm > Leaky:
		return fmt.Errorf("%v is unknown; use Sliding, Log, Fixed, Token or Leaky", c.Algorithm)
	case c.Outage > Deny:
		return fmt.Errorf("the outage policy %d is unknown; use Local, Allow or Deny", c.Outage)
	case c.Wait < 0:
		return fmt.Errorf("the wait is %v; it cannot be negative", c.Wait)
	case c.Burst != 0 && !c.Algorithm.isBucket():
		return fmt.Errorf("the %v algorithm has no burst; use Token or Leaky, or leave Burst zero", c.Algorithm)
	case c.Burst < 0 || c.Burst > maxPermits:
		return fmt.Errorf("the burst is %d; it must be from 1 to 1e12", c.Burst)
	case c.Rate.timeFor(c.Burst) > maxPeriod:
		return fmt.Errorf("a burst of %d takes more than 366 days at %v; lower it", c.Burst, c.Rate)
	case c.Lease != 0 && c.Algorithm == Leaky:
		return errors.New("leased permits cannot be paced; use Token, or leave Lease zero")
	case c.Lease < 0 || c.Lease > c.capacity():
		return fmt.Errorf("the lease is %d; it must be from 1 to %d, the most permits that are ever free", c.Lease, c.capacity())
	}
	return nil
}
