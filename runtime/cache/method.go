package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/maypok86/otter/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	eventCorrupt     = hub.Event{Kind: "cache.corrupt", Level: slog.LevelWarn, Message: "a key held no entry and is being replaced"}
	eventUncacheable = hub.Event{Kind: "cache.uncacheable", Level: slog.LevelWarn, Message: "a result was returned uncached"}
	eventUnreachable = hub.Event{Kind: "cache.unreachable", Level: slog.LevelWarn, Message: "a read could not use Redis"}
	eventRefresh     = hub.Event{Kind: "cache.refresh_failed", Level: slog.LevelWarn, Message: "a background refresh failed"}

	errNoKit    = errors.New("cache: the Kit is nil")
	errBypassed = errors.New("this call bypasses the cache: it is in a transaction, under Bypass, or lacks its vary value")
)

// Method caches the results of one read, whose arguments are K and whose results are V.
type Method[K, V any] struct {
	*store
	spec        Spec[K, V]
	config      Config
	floors      *floors
	fingerprint uint64

	local   tier[K, V] // nil when off
	changes *fence.Changes
	// hints remembers the result tags of entries, so that one round trip reads both.
	hints *otter.Cache[uint64, string]
	// cold counts the latest reads that found nothing.
	cold atomic.Int32
	// withheldUntil is an Uptime; see Source.Withhold.
	withheldUntil atomic.Int64

	refreshMu  sync.Mutex
	refreshing map[string]bool
}

// New returns the cache of one method. It does not wait for Redis.
func New[K, V any](kit *rediskit.Kit, spec Spec[K, V], config Config) (*Method[K, V], error) {
	return newMethod(kit, spec, config, newKeyedTier[K, V])
}

// NewComparable is New for arguments that are equal by == exactly if their keys
// are, which rules out pointers, floats and times. Its local tier builds no key.
func NewComparable[K comparable, V any](kit *rediskit.Kit, spec Spec[K, V], config Config) (*Method[K, V], error) {
	if spec.Vary != nil {
		return New(kit, spec, config)
	}
	return newMethod(kit, spec, config, newTypedTier[K, V])
}

func newMethod[K, V any](kit *rediskit.Kit, spec Spec[K, V], config Config, newTier func(*Method[K, V]) tier[K, V]) (*Method[K, V], error) {
	if kit == nil {
		return nil, errNoKit
	}
	if err := errors.Join(spec.check(), config.check()); err != nil {
		return nil, fmt.Errorf("cache: %s: %w", spec.Keys.Name, err)
	}
	m := &Method[K, V]{store: storeOf((*hub.Hub)(kit)), spec: spec, config: config, fingerprint: spec.fingerprint()}
	m.floors = &floors{names: []string{m.fences.MethodFloor(spec.Keys.Name)}}
	if spec.Tags != nil || spec.ResultTags != nil {
		m.floors.names = append(m.floors.names, m.fences.TagFloor())
	}
	if spec.ResultTags != nil {
		m.hints = newHints()
	}
	if config.Local > 0 {
		m.local, m.changes = newTier(m), m.fences.Changes()
	}
	return m, nil
}

func (s *Spec[K, V]) fingerprint() uint64 {
	stamp := mix(mix(formatVersion, s.Codec.Fingerprint()), xxhash.Sum64String(s.Shape))
	for _, pattern := range s.Keys.Patterns {
		stamp = mix(stamp, xxhash.Sum64String(pattern.Name))
	}
	for _, notFound := range s.NotFound {
		stamp = mix(stamp, notFound.shape+1)
	}
	return stamp
}

// Bypass returns a context whose reads go to the source, and neither use nor fill the cache.
func Bypass(ctx context.Context) context.Context {
	return call.With(ctx, func(i *call.Info) { i.Bypass = true })
}

func bypasses(info *call.Info) bool { return info.Bypass || info.InTransaction() }

// Get returns the cached result for k, or else calls load and stores what it returns.
func (m *Method[K, V]) Get(ctx context.Context, k K, load func(context.Context, K) (V, error)) (V, error) {
	return m.get(ctx, k, load, nil)
}

// get takes load twice, so that only callers who ask for refreshes pay for its escape to the heap.
func (m *Method[K, V]) get(ctx context.Context, k K, load, refresh func(context.Context, K) (V, error)) (V, error) {
	info := call.From(ctx)
	if m.local != nil && !bypasses(info) {
		if e := m.fromLocal(ctx, k); e != nil && e.form == formValue {
			info.Record(call.Local)
			return m.spec.Codec.Clone(e.value), nil
		}
	}
	return m.getRemote(ctx, info, k, load, refresh)
}

func (m *Method[K, V]) getRemote(ctx context.Context, info *call.Info, k K, load, refresh func(context.Context, K) (V, error)) (V, error) {
	l := lookup[K, V]{k: k}
	if bypasses(info) || !m.locate(ctx, &l) {
		defer info.Record(call.Inner)
		return load(ctx, k)
	}
	if !m.answerLocally(ctx, &l) {
		l.ahead = refresh != nil
		m.readOne(ctx, &l)
	}
	if l.state != answered {
		missed := l
		err := m.resolve(ctx, []*lookup[K, V]{&missed}, func(ctx context.Context, one []*lookup[K, V]) error {
			one[0].value, one[0].err = load(ctx, k)
			return nil
		})
		if err != nil {
			var zero V
			return zero, err
		}
		l = missed
	}
	if l.due && refresh != nil {
		m.refreshLater(ctx, l, refresh)
	}
	info.Record(l.source)
	return l.value, l.err
}

// Stale returns k's entry even if it expired less than Config.Stale ago. It
// never returns one that was evicted, or a not-found result.
func (m *Method[K, V]) Stale(ctx context.Context, k K) (V, bool) {
	l := &lookup[K, V]{k: k, stale: true}
	if !bypasses(call.From(ctx)) && m.locate(ctx, l) {
		m.read(ctx, []*lookup[K, V]{l})
	}
	if l.state != answered || m.notFound(l) {
		var zero V
		return zero, false
	}
	return l.value, true
}

// Evict removes k's entry, in every variant. After an error the eviction is kept and replayed.
func (m *Method[K, V]) Evict(ctx context.Context, k K) error {
	t := Targets{store: m.store}
	m.spec.Keys.Evict(&t, k)
	return m.fences.Evict(ctx, m.spec.Keys.Name, t.list)
}
