package cache

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	eventCorrupt     = hub.Event{Kind: "cache.corrupt", Level: slog.LevelWarn, Message: "a key held no entry and is being replaced"}
	eventUncacheable = hub.Event{Kind: "cache.uncacheable", Level: slog.LevelWarn, Message: "a result was returned uncached"}
	eventUnreachable = hub.Event{Kind: "cache.unreachable", Level: slog.LevelWarn, Message: "a read could not use Redis"}
	eventRefresh     = hub.Event{Kind: "cache.refresh_failed", Level: slog.LevelWarn, Message: "a background refresh failed"}
)

// engine is the part of a Method that deals in keys and bytes. It has no type
// parameters, since generic code is compiled again for every cached method.
type engine struct {
	*store
	traits
	config Config
	floors *floors
	meters meters

	local   localTier // nil when off
	changes *fence.Changes
	// hints remembers the result tags of entries, so that one round trip reads both.
	hints boundedMap[uint64, string]
	// cold counts the latest reads that found nothing.
	cold atomic.Int32
	// large is set once a read has met a large entry.
	large atomic.Bool
	// withheldUntil is an Uptime; see Source.Withhold.
	withheldUntil atomic.Int64

	refreshMu  sync.Mutex
	refreshing map[string]bool
}

// traits is what the engine needs to know of a Spec.
type traits struct {
	name, variant        string
	fingerprint          uint64
	notFound             []NotFound
	zeroIsMissing        bool
	tagged, resultTagged bool
}

func newEngine(h *hub.Hub, t traits, config Config) *engine {
	m := &engine{store: storeOf(h), traits: t, config: config, meters: newMeters(h, t, config)}
	m.floors = &floors{names: []string{m.fences.MethodFloor(t.name)}}
	if t.tagged || t.resultTagged {
		m.floors.names = append(m.floors.names, m.fences.TagFloor())
	}
	if t.resultTagged {
		m.hints = newHints()
	}
	if config.Local > 0 {
		m.local, m.changes = newLocalTier(config.LocalSize), m.fences.Changes()
	}
	return m
}

func (m *engine) report(event hub.Event, err error) { m.hub.Report(event, m.name, err) }
