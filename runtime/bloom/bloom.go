// Package bloom keeps lookups of keys that cannot exist away from their source.
//
// A [Filter] is a bloom filter in a plain Redis bitmap, shared by all instances.
// It never calls a key absent that was written through [Write] or
// [WriteUnknown] or [WriteResult], or seen by the last [Filter.Rebuild]. Whenever it
// cannot be sure of that, it lets every key through.
package bloom

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	eventOff      = hub.Event{Kind: "bloom.off", Level: slog.LevelWarn, Message: "a bloom filter lets everything through until it is rebuilt"}
	eventFailed   = hub.Event{Kind: "bloom.failed", Level: slog.LevelWarn, Message: "a bloom filter could not be read or written"}
	eventOverfull = hub.Event{Kind: "bloom.overfull", Level: slog.LevelWarn, Message: "a bloom filter holds more keys than it was sized for; raise n"}
)

// Config sizes a filter. A change takes effect at the next rebuild.
type Config struct {
	// N is the number of keys to make room for.
	N int64
	// FP is the share of absent keys that get through when the filter holds N.
	FP float64
}

func (c Config) check() error {
	switch {
	case c.N < 1:
		return fmt.Errorf("its N is %d; give the number of keys to make room for", c.N)
	case !(c.FP >= 1e-9 && c.FP < 1):
		return fmt.Errorf("its FP is %v; give a share of at least 1e-9 and below 1, such as 0.01", c.FP)
	case optimalBits(c) > maxBits:
		return fmt.Errorf("an N of %d with FP %v needs %.0f MiB, and the limit is 128; lower N or raise FP", c.N, c.FP, optimalBits(c)/8/(1<<20))
	}
	return nil
}

// timing is a variable part of a Filter only so that tests need not wait.
type timing struct {
	patience time.Duration // a reader waits this long for open intents
	lapse    time.Duration // an intent or a rebuild is dead after this long without renewal
	keep     time.Duration // an added key gets into any rebuild that begins within this
}

var defaultTiming = timing{patience: 100 * time.Millisecond, lapse: 10 * time.Second, keep: time.Minute}

// Filter knows which keys of type K cannot exist. It is safe for concurrent use.
type Filter[K any] struct {
	hub       *hub.Hub
	name      string
	config    Config
	appendKey func([]byte, K) []byte
	keys      []string
	meters
	timing

	checks  *hub.Batcher[uint64, verdict]
	changes *hub.Batcher[change, struct{}]
	matched atomic.Int64 // the server's time when its run id last matched the filter's
	present memo
	pending func(context.Context) iter.Seq2[string, error]
}

// New returns the filter with this name, without waiting for Redis. appendKey
// writes a key down, as the functions of package key do; keys that the source
// holds equal must give the same bytes.
func New[K any](kit *rediskit.Kit, name string, cfg Config, appendKey func([]byte, K) []byte) (*Filter[K], error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "bloom", name); err != nil {
		return nil, err
	}
	if appendKey == nil {
		return nil, fmt.Errorf("bloom: %s: the function that writes its keys is nil", name)
	}
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("bloom: %s: %w", name, err)
	}
	if h.OnRing() {
		return nil, fmt.Errorf("bloom: %s: a redis.Ring moves keys between shards, which would lose adds; use a Kit on one server, Sentinel or a Cluster", name)
	}
	f := &Filter[K]{hub: h, name: name, config: cfg, appendKey: appendKey, timing: defaultTiming}
	f.keys = redisKeys(h.Prefix(), string(key.Escape(nil, name)))
	f.meters = newMeters(h, name, cfg)
	f.checks = hub.NewBatcher(h, hub.Merge[uint64, verdict]{
		Key: func(*uint64) string { return f.keys[0] }, Build: f.buildCheck, Read: f.readCheck,
	})
	f.changes = hub.NewBatcher(h, hub.Merge[change, struct{}]{
		Key: func(*change) string { return f.keys[0] }, Build: f.buildChanges,
		Read: func(hub.Reply, []change, []struct{}) error { return nil },
		Size: func(c *change) int { return changeWeight * len(c.hashes) },
	})
	return f, nil
}

// Include names keys that exist although the source does not have them yet, as
// appendKey writes them. Each rebuild reads them before the source's. Call it
// before the filter is used.
func (f *Filter[K]) Include(pending func(context.Context) iter.Seq2[string, error]) {
	f.pending = pending
}
