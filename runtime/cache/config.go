package cache

import (
	"fmt"
	"time"
)

// maxLifetime keeps sums of lifetimes far from overflow.
const maxLifetime = 10 * 365 * 24 * time.Hour

// Outage says what a call does when it cannot reach Redis.
type Outage uint8

const (
	// OutageSource sends a read to the source, and lets a write go ahead with its evictions kept for a replay.
	OutageSource Outage = iota
	// OutageFail refuses the call with an error that matches rediskit.ErrUnavailable.
	OutageFail
)

func (o Outage) check() error {
	if o > OutageFail {
		return fmt.Errorf("the Outage is %d; use OutageSource or OutageFail", o)
	}
	return nil
}

// Config holds the numbers of a cached method. Start from [DefaultConfig].
type Config struct {
	// TTL is how long an entry lives.
	TTL time.Duration
	// Jitter is the largest share, from 0 to below 1, by which a lifetime is shortened at random.
	Jitter float64
	// NotFoundTTL is how long a not-found result lives, and at most TTL. Zero stores none.
	NotFoundTTL time.Duration
	// Local is how long an entry lives in the process. Zero turns that tier off.
	Local time.Duration
	// LocalSize bounds the memory of the local tier, in bytes.
	LocalSize int64
	// Stale is how long an expired entry stays available to [Method.Stale].
	Stale time.Duration
	// Outage says what a read does while Redis is down.
	Outage Outage
}

// DefaultConfig returns the configuration of a bare //redis:cache.
func DefaultConfig() Config {
	return Config{TTL: 5 * time.Minute, Jitter: 0.1, NotFoundTTL: 30 * time.Second, LocalSize: 32 << 20}
}

func (c Config) check() error {
	switch {
	case c.TTL < time.Millisecond || c.TTL > maxLifetime:
		return fmt.Errorf("the TTL is %v; it must be from 1ms to ten years", c.TTL)
	case !(c.Jitter >= 0 && c.Jitter < 1):
		return fmt.Errorf("the Jitter is %v; it must be at least 0 and below 1", c.Jitter)
	case c.NotFoundTTL < 0:
		return fmt.Errorf("the NotFoundTTL is %v; it must not be negative", c.NotFoundTTL)
	case c.Local < 0:
		return fmt.Errorf("the Local lifetime is %v; it must not be negative", c.Local)
	case c.Local > 0 && c.LocalSize <= 0:
		return fmt.Errorf("the LocalSize is %d; the local tier needs a positive number of bytes", c.LocalSize)
	case c.Stale < 0 || c.Stale > maxLifetime:
		return fmt.Errorf("the Stale period is %v; it must be from zero to ten years", c.Stale)
	}
	return c.Outage.check()
}

// WriteConfig holds the numbers of a write. The zero value is the default.
type WriteConfig struct {
	// Delay keeps the targets uncached for this long after the write, for replicas that lag.
	Delay time.Duration
	// Outage says what the write does while Redis is down.
	Outage Outage
}

func (c WriteConfig) check() error {
	if c.Delay < 0 || c.Delay > maxLifetime {
		return fmt.Errorf("the Delay is %v; it must be from zero to ten years", c.Delay)
	}
	return c.Outage.check()
}
