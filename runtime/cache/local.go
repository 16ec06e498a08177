package cache

import (
	"context"
	"math"
	"time"
	"unsafe"

	"github.com/maypok86/otter/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// localEntry is never changed, and its value never leaves but as a copy.
type localEntry[V any] struct {
	record
	value   V
	expires time.Duration // an Uptime
	version fence.Version
	stripes []fence.Stripe
	weight  uint32
}

// tier finds local entries. It only bounds their memory: whether one still
// holds is decided on each hit, so an eviction never has to find it.
type tier[K, V any] interface {
	get(ctx context.Context, k K) *localEntry[V]
	set(k K, key string, e *localEntry[V])
}

// inline has otter do its upkeep on the caller's goroutine, so that its bound is tight and nothing runs after Close.
func inline(upkeep func()) { upkeep() }

func newEntries[C comparable, V any](size int64) *otter.Cache[C, *localEntry[V]] {
	return otter.Must(&otter.Options[C, *localEntry[V]]{
		MaximumWeight: uint64(size),
		Weigher:       func(_ C, e *localEntry[V]) uint32 { return e.weight },
		Executor:      inline,
	})
}

// keyedTier finds entries by their key in Redis.
type keyedTier[K, V any] struct {
	method  *Method[K, V]
	entries *otter.Cache[string, *localEntry[V]]
}

func newKeyedTier[K, V any](m *Method[K, V]) tier[K, V] {
	return &keyedTier[K, V]{m, newEntries[string, V](m.config.LocalSize)}
}

func (t *keyedTier[K, V]) get(ctx context.Context, k K) (e *localEntry[V]) {
	buffer := buffers.Get().(*[]byte)
	b, _, ok := t.method.appendKey(ctx, (*buffer)[:0], k)
	if ok {
		e, _ = t.entries.GetIfPresent(unsafe.String(unsafe.SliceData(b), len(b))) // a read keeps no reference to its key
	}
	*buffer = b
	buffers.Put(buffer)
	return e
}

func (t *keyedTier[K, V]) set(_ K, key string, e *localEntry[V]) { t.entries.Set(key, e) }

// typedTier finds entries by the arguments themselves.
type typedTier[K comparable, V any] struct {
	method  *Method[K, V]
	entries *otter.Cache[K, *localEntry[V]]
}

func newTypedTier[K comparable, V any](m *Method[K, V]) tier[K, V] {
	return &typedTier[K, V]{m, newEntries[K, V](m.config.LocalSize)}
}

func (t *typedTier[K, V]) get(_ context.Context, k K) *localEntry[V] {
	e, _ := t.entries.GetIfPresent(k)
	return e
}

func (t *typedTier[K, V]) set(k K, _ string, e *localEntry[V]) {
	// A string in k may be a slice of a large or reused buffer.
	if k, size, err := t.method.copyKey(k); err == nil {
		e.weight += uint32(size)
		t.entries.Set(k, e)
	}
}

// copyKey returns arguments that share nothing with k, and about how many bytes they hold.
func (m *Method[K, V]) copyKey(k K) (_ K, size int, _ error) {
	if m.spec.KeyCodec.IsZero() {
		return k, 0, nil
	}
	data, err := m.spec.KeyCodec.Append(nil, k)
	if err != nil {
		return k, 0, err
	}
	k, err = m.spec.KeyCodec.Parse(string(data))
	return k, len(data), err
}

func (m *Method[K, V]) fromLocal(ctx context.Context, k K) *localEntry[V] {
	e := m.local.get(ctx, k)
	if e == nil {
		return nil
	}
	if now := hub.Uptime(); now >= e.expires || !m.changes.Unchanged(e.version, e.stripes, now) {
		return nil
	}
	return e
}

// answerLocally reports whether the local tier answered the lookup.
func (m *Method[K, V]) answerLocally(ctx context.Context, l *lookup[K, V]) bool {
	if m.local == nil {
		return false
	}
	switch e := m.fromLocal(ctx, l.k); {
	case e == nil:
		return false
	case e.form == formValue:
		l.value, l.state = m.spec.Codec.Clone(e.value), answered
	case !m.answer(l, e.record):
		return false
	}
	l.source = call.Local
	return true
}

// keepLocally stores an entry that Redis held after the lookup took its version.
func (m *Method[K, V]) keepLocally(l *lookup[K, V], e *entry, left time.Duration) {
	if m.local == nil {
		return
	}
	if l.ahead { // a read must reach Redis to start the refresh
		left -= time.Duration(e.lead) * time.Millisecond
	}
	// The entry's clock counts whole milliseconds.
	if left -= time.Millisecond; left <= 0 {
		return
	}
	kept := &localEntry[V]{record: e.record, expires: hub.Uptime() + min(left, m.config.Local), version: l.version}
	for _, keys := range [][]string{{l.key}, l.tags, m.floors.names, m.tagKeys(nil, e.tagIDs)} {
		for _, key := range keys {
			kept.stripes = append(kept.stripes, fence.StripeOf(key))
		}
	}
	// otter's node, its share of the table and the frequency sketch, and an entry's header.
	const overhead = 200
	size := overhead + int(unsafe.Sizeof(*kept)+unsafe.Sizeof(l.k)) + 4*cap(kept.stripes) + len(l.key) + len(e.tagIDs) + len(e.payload)
	size += size / 4 // the allocator rounds up
	if e.form == formValue {
		var err error
		if kept.value, err = m.spec.Codec.Parse(e.payload); err != nil {
			return
		}
		size += m.spec.Codec.Size(kept.value)
	}
	if int64(size) <= min(m.config.LocalSize, math.MaxInt32/2-1) {
		kept.weight = uint32(size)
		m.local.set(l.k, l.key, kept)
	}
}

func (m *Method[K, V]) keepFilledLocally(l *lookup[K, V], e *entry) {
	if m.local != nil {
		m.keepLocally(l, e, e.left(m.hub.Node(l.key).Now()))
	}
}
