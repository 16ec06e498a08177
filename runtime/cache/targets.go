package cache

import (
	"context"
	"slices"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// Targets collects what a write invalidates.
type Targets struct {
	store *store
	list  []fence.Target

	// ahead is set before the write, when the tags of the entries that it will store are noted.
	ahead   bool
	watches []fence.Watch

	// ctx is set once the write has succeeded, when values are worth encoding.
	ctx  context.Context
	puts []fence.Put
}

// Tags adds every entry that has one of the tags, which are plain text without escapes.
func (t *Targets) Tags(tags ...string) {
	for _, tag := range tags {
		t.list = append(t.list, t.store.fences.TagTarget(tag))
	}
}

// Evict adds k's entry, in every variant.
func (ks Keys[K]) Evict(t *Targets, k K) { ks.evict(t, k) }

// evict returns the key of the tag that guards k's variants, or "" if k has no key.
func (ks Keys[K]) evict(t *Targets, k K) string {
	buffer := newBuffer()
	*buffer = ks.Key(append(*buffer, t.store.hub.Prefix()...), k)
	return t.entry(ks.Name, buffer)
}

// entry adds the entry whose key is in the buffer, and returns what evict does.
func (t *Targets) entry(method string, buffer *[]byte) string {
	failed := key.Failed(*buffer)
	*buffer = append(*buffer, variantMark...)
	guard := finish(buffer)
	if failed { // then nothing is cached for it
		return ""
	}
	floor := t.store.fences.MethodFloor(method)
	t.list = append(t.list,
		fence.Target{Key: guard[:len(guard)-len(variantMark)], Floor: floor},
		fence.Target{Key: guard, Tag: true, Floor: floor})
	return guard
}

// EvictMatching adds the entries that agree with k in the arguments of Patterns[pattern].
func (ks Keys[K]) EvictMatching(t *Targets, pattern int, k K) {
	tag := ks.patternKey(t.store.hub.Prefix(), pattern, k)
	t.list = append(t.list, fence.Target{Key: tag, Tag: true, Floor: t.store.fences.MethodFloor(ks.Name)})
}

// Store adds k's entry as Keys.Evict does. If the write succeeds and no other
// overlaps it, v becomes the new entry.
func (m *Method[K, V]) Store(t *Targets, k K, v V) {
	if l, guard := m.target(t, k); l != nil {
		// A nil value is no way to know how the read says not-found.
		if l.omitted = m.spec.missing(v); !l.omitted {
			m.appraise(k, v, l)
		}
		m.engine.put(t, l, guard)
	}
}

// StoreMissing is Store for a write after which k is not found.
func (m *Method[K, V]) StoreMissing(t *Targets, k K) {
	if l, guard := m.target(t, k); l != nil {
		l.omitted = true
		m.engine.put(t, l, guard)
	}
}

// target adds k's entry, and returns a lookup for it if a value can be stored there.
func (m *Method[K, V]) target(t *Targets, k K) (_ *lookup, guard string) {
	if guard = m.spec.Keys.evict(t, k); guard == "" {
		return nil, ""
	}
	if t.ahead && m.spec.Variant == "" && m.spec.Vary == nil && m.spec.ResultTags == nil {
		var l lookup
		if m.locate(context.Background(), k, &l) { // only Vary reads the context
			m.engine.watch(t, &l)
		}
	}
	if t.ctx == nil {
		return nil, ""
	}
	if l := new(lookup); m.locate(t.ctx, k, l) {
		return l, guard
	}
	return nil, ""
}

func (m *engine) watch(t *Targets, l *lookup) {
	for _, tag := range m.floors.beside(l.tags, m.hub, l.key) {
		t.watches = append(t.watches, fence.Watch{Tag: tag, TTL: min(m.config.TTL, maxLifetime) + m.config.Stale})
	}
}

func (m *engine) put(t *Targets, l *lookup, guard string) {
	if m.conclude(t.ctx, l); l.life == 0 {
		return
	}
	e, life := l.entry, l.life
	if m.hints != nil {
		m.hint(l.key, e.tagIDs)
	}
	tags := m.floors.beside(slices.Clone(l.tags), m.hub, l.key)
	arguments, floors := len(l.tags), len(tags)
	t.puts = append(t.puts, fence.Put{
		Key: l.key, Guard: guard, Tags: m.tagKeys(tags, e.tagIDs), TTL: life + m.config.Stale,
		Entry: func(tokens []string) string {
			stamp, _ := stampWith(m.fingerprint, tokens[:arguments])
			e.stamp, _ = stampWith(mix(stamp, floorStamp(tokens[arguments:floors])), tokens[floors:])
			e.expires = m.hub.Node(l.key).Now().Add(life).UnixMilli()
			return e.encode()
		},
	})
}
