package cache

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Method caches the results of one read, whose arguments are K and whose results are V.
type Method[K, V any] struct {
	engine *engine
	spec   Spec[K, V]
	// hash and equal are set if the local tier can do without the key.
	hash  func(K) uint64
	equal func(a, b K) bool
}

// New returns the cache of one method. It does not wait for Redis.
func New[K, V any](kit *rediskit.Kit, spec Spec[K, V], config Config) (*Method[K, V], error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "cache", spec.Keys.Name); err != nil {
		return nil, err
	}
	if err := errors.Join(spec.check(), config.check()); err != nil {
		return nil, fmt.Errorf("cache: %s: %w", spec.Keys.Name, err)
	}
	var zero V
	return &Method[K, V]{spec: spec, engine: newEngine(h, traits{
		name:          spec.Keys.Name,
		variant:       spec.Variant,
		fingerprint:   spec.fingerprint(),
		notFound:      spec.NotFound,
		zeroIsMissing: spec.missing(zero),
		tagged:        spec.Tags != nil,
		resultTagged:  spec.ResultTags != nil,
	}, config)}, nil
}

// NewComparable is New for arguments that are equal by == exactly if their keys
// are, which rules out pointers, floats and times. Its local tier builds no key.
func NewComparable[K comparable, V any](kit *rediskit.Kit, spec Spec[K, V], config Config) (*Method[K, V], error) {
	m, err := New(kit, spec, config)
	if err == nil && spec.Vary == nil {
		m.hash = func(k K) uint64 { return maphash.Comparable(localSeed, k) }
		m.equal = func(a, b K) bool { return a == b }
	}
	return m, err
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

func (s *Spec[K, V]) missing(v V) bool { return s.Missing != nil && s.Missing(v) }

// Bypass returns a context whose reads go to the source, and neither use nor fill the cache.
func Bypass(ctx context.Context) context.Context {
	return call.With(ctx, func(i *call.Info) { i.Bypass = true })
}

func bypasses(info *call.Info) bool { return info.Bypass || info.InTransaction() }

// Get returns the cached result for k, or else calls load and stores what it returns.
func (m *Method[K, V]) Get(ctx context.Context, k K, load func(context.Context, K) (V, error)) (V, error) {
	if m.engine.meters.get.On() {
		return m.observedGet(ctx, k, load, nil)
	}
	value, _, err := m.get(ctx, k, load, nil)
	return value, err
}

// get takes load twice, so that only callers who ask for refreshes pay for its escape to the heap.
func (m *Method[K, V]) get(ctx context.Context, k K, load, refresh func(context.Context, K) (V, error)) (value V, source call.Source, err error) {
	info := call.From(ctx)
	if bypasses(info) {
		value, err = load(ctx, k)
		info.Record(call.Inner)
		return value, call.Inner, err
	}
	if kept := m.fromLocal(ctx, k); kept != nil {
		if kept.form == formValue {
			info.Record(call.Local)
			return m.spec.Codec.Clone(kept.value), call.Local, nil
		}
		if known, notFound := m.engine.notFoundOf(kept.record); known {
			info.Record(call.Local)
			return value, call.Local, notFound
		}
	}
	value, source, err = m.getRemote(ctx, k, load, refresh)
	info.Record(source)
	return value, source, err
}

func (m *Method[K, V]) getRemote(ctx context.Context, k K, load, refresh func(context.Context, K) (V, error)) (value V, _ call.Source, err error) {
	l := lookup{ahead: refresh != nil}
	if !m.locate(ctx, k, &l) {
		value, err = load(ctx, k)
		return value, call.Inner, err
	}
	if m.engine.readOne(ctx, &l); l.state == found {
		m.decode(&l, &value)
	}
	if l.state != answered {
		missed := l // so that only a miss goes to the heap
		if value, err = m.resolve(ctx, k, &missed, load); err != nil {
			return value, call.Unknown, err
		}
		l = missed
	}
	m.keepLocally(k, &l)
	if l.due {
		m.refreshLater(ctx, k, l, refresh)
	}
	return value, l.source, l.err
}

// resolve answers one lookup that has been read. The error is not the source's, which is in l.
func (m *Method[K, V]) resolve(ctx context.Context, k K, l *lookup, load func(context.Context, K) (V, error)) (value V, err error) {
	err = m.engine.resolve(ctx, []*lookup{l},
		func(ctx context.Context, _ []*lookup) error {
			value = m.load(ctx, k, l, load)
			return nil
		},
		func(l *lookup) { m.decode(l, &value) })
	return value, err
}

func (m *Method[K, V]) load(ctx context.Context, k K, l *lookup, load func(context.Context, K) (V, error)) (value V) {
	if value, l.err = load(ctx, k); l.err == nil {
		m.appraise(k, value, l)
	}
	return value
}

// decode gives the caller of a found lookup a value of its own.
func (m *Method[K, V]) decode(l *lookup, into *V) {
	value, err := m.spec.Codec.Parse(l.entry.payload)
	if m.engine.decoded(l, err); err == nil {
		*into = value
	}
}

// appraise puts in the lookup all that the engine needs to know of a loaded value.
func (m *Method[K, V]) appraise(k K, value V, l *lookup) {
	buffer := newBuffer()
	*buffer, l.encodeErr = m.spec.Codec.Append(*buffer, value)
	l.entry, l.life = entry{record: record{formValue, finish(buffer)}}, m.engine.config.TTL
	switch l.missing = m.spec.missing(value); {
	case l.missing:
	case m.spec.If != nil && !m.spec.If(k, value):
		l.life = 0
	case m.spec.TTL != nil:
		l.life = m.spec.TTL(k, value)
	}
	if m.spec.ResultTags != nil && l.life > 0 {
		l.entry.tagIDs = tagIDs(m.spec.ResultTags(k, value))
	}
}

// Stale returns k's entry even if it expired less than Config.Stale ago. It
// never returns one that was evicted, or a not-found result.
func (m *Method[K, V]) Stale(ctx context.Context, k K) (value V, ok bool) {
	l := &lookup{stale: true}
	if bypasses(call.From(ctx)) || !m.locate(ctx, k, l) {
		return value, false
	}
	if m.engine.read(ctx, []*lookup{l}); l.state != found {
		return value, false
	}
	m.decode(l, &value)
	return value, l.state == answered && !m.spec.missing(value)
}

// Evict removes k's entry, in every variant. After an error the eviction is kept and replayed.
func (m *Method[K, V]) Evict(ctx context.Context, k K) error {
	t := Targets{store: m.engine.store}
	m.spec.Keys.Evict(&t, k)
	return m.engine.evict(ctx, t.list)
}
