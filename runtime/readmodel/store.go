// Package readmodel keeps a copy of a database table in Redis, to answer queries.
//
// Rows are plain hashes, and can be listed by indexed columns. They arrive by
// dual write ([Versioned.Apply]), by scheduled sync ([Store.Sync]) or by change
// capture ([Store.Capture]). The //redis:readmodel directive writes the [Schema].
package readmodel

import (
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// ErrNotFound means that the model has no row with the key.
var ErrNotFound = call.NewMistake("readmodel: row not found")

// Config holds the settings of a model.
type Config struct {
	// Tombstones is how long a deleted row's version is remembered. Zero is for
	// ever. After that time an older version can bring the row back.
	Tombstones time.Duration
	// Takeover is how long a feed's dead leader keeps its place. Zero is 5 s.
	Takeover time.Duration
}

const defaultTakeover = 5 * time.Second

// Store is a read model. It is safe for concurrent use.
type Store[K comparable, T any] struct {
	hub    *hub.Hub
	name   string
	config Config
	meters meters
	setKey func(*T, K)
	script *hub.Script
	mapping[T]
	layout
}

// New returns the model with this name. Stores with one name and namespace
// share their rows. It does not wait for Redis.
func New[K comparable, T any](kit *rediskit.Kit, name string, cfg Config, schema Schema[K, T]) (*Store[K, T], error) {
	if err := hub.CheckNamed((*hub.Hub)(kit), "readmodel", name); err != nil {
		return nil, err
	}
	m, err := schema.check()
	switch {
	case err != nil:
		return nil, fmt.Errorf("readmodel: %s: %w", name, err)
	case cfg.Tombstones < 0 || cfg.Takeover < 0:
		return nil, fmt.Errorf("readmodel: %s: Tombstones and Takeover cannot be negative", name)
	case cfg.Takeover == 0:
		cfg.Takeover = defaultTakeover
	case cfg.Takeover < 50*time.Millisecond:
		return nil, fmt.Errorf("readmodel: %s: Takeover is %v; it must be at least 50ms", name, cfg.Takeover)
	}
	h := (*hub.Hub)(kit)
	prefix := string(key.Escape([]byte(h.Prefix()+"~model:"), name)) + ":"
	s := &Store[K, T]{
		hub: h, name: name, config: cfg, meters: newMeters(h, name, cfg), setKey: schema.SetKey,
		script: m.newWriteScript(cfg.Tombstones), mapping: m, layout: newLayout(prefix, h.Sharded()),
	}
	h.SetGauge(prefix, feedGauge(name, s.Status))
	return s, nil
}

func (s *Store[K, T]) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("readmodel: %s: %w", s.name, err)
}
