package writebehind

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/durable"
)

// Durability says what Redis must promise before a write is acknowledged.
type Durability = durable.Level

const (
	// Disk is the default. It wants an append-only file and a maxmemory-policy that cannot evict the queue.
	Disk = durable.Disk
	// Memory accepts any Redis, and that its restart or an eviction loses queued writes.
	Memory = durable.Memory
)

const maxWorkers = 512

// Config holds the settings of one write-behind method. A zero field takes its default.
type Config struct {
	// Flush is how often the queue is flushed: the least among the methods that share it. The default is 1 s.
	Flush time.Duration
	// Queue is how many calls and dead letters the queue may hold. The default is 100,000.
	Queue int
	// Attempts is how often a call is tried before it becomes a dead letter. The
	// pauses double from 100 ms up to 30 s. The default is 10, about a minute.
	Attempts int
	// Timeout ends the context of one attempt. The default is 30 s.
	Timeout time.Duration
	// Workers is how many keys are flushed at once: the least among the methods that share the queue. The default is 8.
	Workers int
	// Durability is Disk by default.
	Durability Durability
}

func (c Config) withDefaults() (Config, error) {
	switch {
	case c.Flush < 0 || c.Flush > 0 && c.Flush < time.Millisecond:
		return c, fmt.Errorf("the Flush is %v; it must be at least 1ms", c.Flush)
	case c.Queue < 0:
		return c, fmt.Errorf("the bound of the Queue is %d; it must be positive", c.Queue)
	case c.Attempts < 0:
		return c, fmt.Errorf("the number of Attempts is %d; it must be positive", c.Attempts)
	case c.Timeout < 0:
		return c, fmt.Errorf("the Timeout is %v; it must be positive", c.Timeout)
	case c.Workers < 0 || c.Workers > maxWorkers:
		return c, fmt.Errorf("the number of Workers is %d; it must be from 1 to %d", c.Workers, maxWorkers)
	}
	c.Flush, c.Timeout = cmp.Or(c.Flush, time.Second), cmp.Or(c.Timeout, 30*time.Second)
	c.Queue, c.Attempts, c.Workers = cmp.Or(c.Queue, 100_000), cmp.Or(c.Attempts, 10), cmp.Or(c.Workers, 8)
	return c, nil
}

// timing is a variable part of a Queue only so that tests need not wait.
type timing struct {
	lease      time.Duration // another instance takes over this long after a flusher died
	firstPause time.Duration
	patience   time.Duration // a direct write, or Close, gives up after this long without progress
}

var defaultTiming = timing{lease: 5 * time.Second, firstPause: 100 * time.Millisecond, patience: 35 * time.Second}

const maxPause = 30 * time.Second

// pauseAfter returns how long a call rests after its nth failed attempt.
func (t timing) pauseAfter(n int) time.Duration { return min(t.firstPause<<min(n-1, 20), maxPause) }
