package cache

import (
	"context"
	"errors"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// variantMark follows an entry's key in the keys of its variants. With nothing
// after it, it makes the key of the tag that those variants depend on. On a Cluster
// that is in another slot, as a moving slot would refuse one script for both.
const variantMark = "|"

var (
	buffers  = sync.Pool{New: func() any { return new([]byte) }}
	errNoKey = errors.New("the arguments have no key: they hold a cycle or a function, or fail to marshal")
)

func newBuffer() *[]byte { return buffers.Get().(*[]byte) }

func recycle(buffer *[]byte) {
	if *buffer = (*buffer)[:0]; cap(*buffer) <= 1<<20 {
		buffers.Put(buffer)
	}
}

// finish returns a buffer's contents, and recycles it.
func finish(buffer *[]byte) string {
	s := string(*buffer)
	recycle(buffer)
	return s
}

// appendKey appends the key of k's entry, and returns where the key that all
// its variants share ends. It is false if the call must bypass the cache.
func (m *Method[K, V]) appendKey(ctx context.Context, b []byte, k K) (_ []byte, shared int, ok bool) {
	b = m.spec.Keys.Key(append(b, m.engine.hub.Prefix()...), k)
	shared, ok = len(b), true
	if m.spec.Variant != "" || m.spec.Vary != nil {
		b = key.String(append(b, variantMark...), m.spec.Variant)
	}
	if m.spec.Vary != nil {
		b, ok = m.spec.Vary(ctx, append(b, variantMark...), k)
	}
	return b, shared, ok
}

// locate sets the lookup's keys. It is false if the call must bypass the cache.
func (m *Method[K, V]) locate(ctx context.Context, k K, l *lookup) (ok bool) {
	var shared int
	buffer := newBuffer()
	if *buffer, shared, ok = m.appendKey(ctx, *buffer, k); ok && key.Failed(*buffer) {
		m.engine.report(eventUncacheable, errNoKey)
		ok = false
	}
	if l.key = finish(buffer); !ok {
		return false
	}
	if shared < len(l.key) {
		l.tags = append(l.tags, l.key[:shared+len(variantMark)])
	}
	for i := range m.spec.Keys.Patterns {
		l.tags = append(l.tags, m.spec.Keys.patternKey(m.engine.hub.Prefix(), i, k))
	}
	if m.spec.Tags != nil {
		for _, tag := range m.spec.Tags(k) {
			l.tags = append(l.tags, m.engine.fences.TagTarget(tag).Key)
		}
	}
	return true
}

func (ks Keys[K]) patternKey(prefix string, pattern int, k K) string {
	p, buffer := ks.Patterns[pattern], newBuffer()
	if *buffer = appendPattern(*buffer, prefix, ks.Name, p.Name); p.Key != nil {
		*buffer = p.Key(*buffer, k)
	}
	return finish(buffer)
}

func appendPattern(b []byte, prefix, method, pattern string) []byte {
	b = append(append(append(b, prefix...), "~match:"...), method...)
	return append(key.String(append(b, ':'), pattern), ':')
}

// tagKeys appends the keys of the tags with these ids.
func (s *store) tagKeys(keys []string, ids string) []string {
	for ; ids != ""; ids = ids[fence.TagIDLen:] {
		keys = append(keys, s.fences.TagKey(ids[:fence.TagIDLen]))
	}
	return keys
}
