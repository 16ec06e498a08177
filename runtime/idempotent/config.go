package idempotent

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	maxPeriod = 10 * 365 * 24 * time.Hour
	// leaseLife is how long after its process's last sign of life a call counts as dead.
	leaseLife = 5 * time.Second
	// unknownLife is the least time for which a record waits to be resolved.
	unknownLife = 30 * 24 * time.Hour
)

// Durability says how safe the records must be.
type Durability = durable.Level

const (
	// Disk is the default. It refuses calls unless Redis has an append-only file and cannot evict the records.
	Disk = durable.Disk
	// Memory accepts any Redis, and that a request whose record it lost runs again.
	Memory = durable.Memory
)

// Rate is a number of failures in a period.
type Rate struct {
	Count int64
	Per   time.Duration
}

// Config holds a method's settings. A zero field takes its default.
type Config struct {
	// TTL is how long a success or a failure is remembered. The default is 24 hours.
	TTL time.Duration
	// MaxFailures refuses new work for a Request.By that has failed this often. By default nothing is counted.
	MaxFailures Rate
	// Durability is Disk by default.
	Durability Durability
}

func (c Config) withDefaults() Config {
	c.TTL = cmp.Or(c.TTL, 24*time.Hour)
	return c
}

func (c Config) check() error {
	if c.TTL < time.Millisecond || c.TTL > maxPeriod {
		return fmt.Errorf("the TTL is %v; give 1ms to ten years, such as 24*time.Hour", c.TTL)
	}
	if r := c.MaxFailures; r != (Rate{}) && (r.Count < 1 || r.Per < time.Millisecond || r.Per > maxPeriod) {
		return fmt.Errorf("MaxFailures is %d per %v; give a positive count and a period of 1ms to ten years", r.Count, r.Per)
	}
	return nil
}

func (c Config) policy() []string {
	policy := []string{hub.Setting("ttl", c.TTL), durable.Setting(c.Durability)}
	if c.countsFailures() {
		policy = append(policy, fmt.Sprintf("maxfailures=%d/%v", c.MaxFailures.Count, c.MaxFailures.Per))
	}
	return policy
}

func (c Config) countsFailures() bool { return c.MaxFailures.Count > 0 }

// life is how long a record in this state is kept.
func (c Config) life(s State) time.Duration {
	if s == Succeeded || s == Failed {
		return c.TTL
	}
	return max(c.TTL, unknownLife)
}
