package cache

import (
	"context"
	"slices"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// variantMark follows an entry's key in the keys of its variants. With nothing
// after it, it makes the key of the tag that those variants depend on.
const variantMark = "|"

// Targets collects what a write invalidates.
type Targets struct {
	store *store
	list  []fence.Target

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
	var failed bool
	guard := build(func(b []byte) []byte {
		b = ks.Key(append(b, t.store.hub.Prefix()...), k)
		failed = key.Failed(b)
		return append(b, variantMark...)
	})
	if failed { // then nothing is cached for it
		return ""
	}
	floor := t.store.fences.MethodFloor(ks.Name)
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

func (ks Keys[K]) patternKey(prefix string, pattern int, k K) string {
	p := ks.Patterns[pattern]
	return build(func(b []byte) []byte {
		b = append(append(append(b, prefix...), "~match:"...), ks.Name...)
		b = append(key.String(append(b, ':'), p.Name), ':')
		if p.Key == nil {
			return b
		}
		return p.Key(b, k)
	})
}

// Store adds k's entry as Keys.Evict does. If the write succeeds and no other
// overlaps it, v becomes the new entry.
func (m *Method[K, V]) Store(t *Targets, k K, v V) { m.put(t, &lookup[K, V]{k: k, value: v}) }

// StoreMissing is Store for a write after which k is not found.
func (m *Method[K, V]) StoreMissing(t *Targets, k K) { m.put(t, &lookup[K, V]{k: k, omitted: true}) }

func (m *Method[K, V]) put(t *Targets, l *lookup[K, V]) {
	guard := m.spec.Keys.evict(t, l.k)
	if t.ctx == nil || guard == "" || !m.locate(t.ctx, l) {
		return
	}
	// A nil value is no way to know how the read says not-found.
	l.omitted = m.notFound(l)
	e, life := m.draft(l, m.outcomeOf(t.ctx, l))
	if life == 0 {
		return
	}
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
