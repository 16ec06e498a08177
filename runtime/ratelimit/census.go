package ratelimit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	// The first counts come quickly, since instances tend to start together.
	firstCensusPause = 25 * time.Millisecond
	censusPause      = 2 * time.Second
	// instanceLife is how long an instance counts after it was last heard.
	instanceLife = 3 * censusPause
)

var censusScript = hub.NewScript(lua("clock"), lua("census")).Repeatable()

// headcount is the last known number of instances that have one limiter.
type headcount struct {
	key   string
	known atomic.Int64
	// The greatest of these is believed, since the first count after an outage misses the other instances.
	recent [3]int64
}

func (c *headcount) instances() int64 { return max(c.known.Load(), 1) }

func (c *headcount) record(instances int64) {
	c.recent = [3]int64{instances, c.recent[0], c.recent[1]}
	c.known.Store(slices.Max(c.recent[:]))
}

// census keeps the headcounts of all of a Kit's limiters, with one round trip for all.
type census struct {
	instance string
	batcher  *hub.Batcher[*headcount, int64]
	joined   chan struct{}

	mu     sync.Mutex
	counts []*headcount
}

// headcountOf has this instance counted under key from now on.
func headcountOf(h *hub.Hub, key string) *headcount {
	return hub.Shared(h, key, func() *headcount {
		count := &headcount{key: key}
		hub.Shared(h, "ratelimit", func() *census { return startCensus(h) }).join(count)
		return count
	})
}

func startCensus(h *hub.Hub) *census {
	c := &census{instance: lease.Token(), joined: make(chan struct{}, 1)}
	c.batcher = hub.NewBatcher(h, hub.Merge[*headcount, int64]{
		Key:   func(count **headcount) string { return (*count).key },
		Build: c.build,
		Read: func(reply hub.Reply, _ []*headcount, instances []int64) error {
			counts, err := integers(reply)
			if copy(instances, counts) < len(instances) {
				return errors.Join(err, errors.New("ratelimit: the census left out some limiters"))
			}
			return nil
		},
	})
	h.Go(c.run)
	return c
}

func (c *census) build(counts []*headcount) hub.Command {
	keys := make([]string, len(counts))
	for i, count := range counts {
		keys[i] = count.key
	}
	return censusScript.Command(keys, c.instance, instanceLife.Milliseconds())
}

func (c *census) join(count *headcount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts = append(c.counts, count)
	select {
	case c.joined <- struct{}{}:
	default:
	}
}

func (c *census) run(ctx context.Context) {
	for pause := censusPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-c.joined:
			pause = firstCensusPause
		case <-time.After(pause):
			pause = min(2*pause, censusPause)
		}
		c.mu.Lock()
		counts := c.counts
		c.mu.Unlock()
		for i, result := range c.batcher.DoAll(ctx, counts) {
			if result.Err == nil {
				counts[i].record(result.Value)
			}
		}
	}
}
