package cache

import (
	"context"
	"hash/maphash"
	"math"
	"time"
	"unsafe"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var localSeed = maphash.MakeSeed()

// localEntry is never changed, and its value never leaves but as a copy.
type localEntry[K, V any] struct {
	localHeader
	k     K // only if the tier does without keys
	value V
}

type localHeader struct {
	expires time.Duration // an Uptime
	version fence.Version
	stripes []fence.Stripe
	record
	key    string
	weight uint32
}

func (h *localHeader) weigh() uint32 { return h.weight }

type weighed interface{ weigh() uint32 }

// localTier holds entries by a hash of their arguments. It only bounds their
// memory: whether one still holds is decided on each hit, so an eviction never has to find it.
type localTier = boundedMap[uint64, weighed]

func newLocalTier(bytes int64) localTier {
	return newBoundedMap(bytes, func(_ uint64, e weighed) uint32 { return e.weigh() })
}

// fromLocal returns k's local entry, if the tier is on and has one that holds.
func (m *Method[K, V]) fromLocal(ctx context.Context, k K) (e *localEntry[K, V]) {
	tier := m.engine.local
	if tier == nil {
		return nil
	}
	if m.hash != nil {
		kept, _ := tier.GetIfPresent(m.hash(k))
		if e, _ = kept.(*localEntry[K, V]); e == nil || !m.equal(e.k, k) {
			return nil
		}
	} else {
		buffer := newBuffer()
		key, _, ok := m.appendKey(ctx, *buffer, k)
		kept, _ := tier.GetIfPresent(maphash.Bytes(localSeed, key))
		e, _ = kept.(*localEntry[K, V])
		ok = ok && e != nil && e.key == string(key)
		*buffer = key
		if recycle(buffer); !ok {
			return nil
		}
	}
	if now := hub.Uptime(); now >= e.expires || !m.engine.changes.Unchanged(e.version, e.stripes, now) {
		return nil
	}
	return e
}

// keepLocally stores an answered lookup's entry, if Redis held it after the lookup took its version.
func (m *Method[K, V]) keepLocally(k K, l *lookup) {
	if m.engine.local == nil || l.expires <= 0 {
		return
	}
	e := new(localEntry[K, V])
	hash, size := maphash.String(localSeed, l.key), int(unsafe.Sizeof(*e))
	var err error
	if m.hash != nil {
		// A string in k may be a slice of a large or reused buffer.
		if e.k, hash = k, m.hash(k); !m.spec.KeyCodec.IsZero() {
			data, _ := m.spec.KeyCodec.Append(nil, k) // without data, Parse fails
			e.k, err = m.spec.KeyCodec.Parse(string(data))
			size += len(data)
		}
	}
	if err == nil && l.entry.form == formValue {
		if e.value, err = m.spec.Codec.Parse(l.entry.payload); err == nil {
			size += m.spec.Codec.Size(e.value)
		}
	}
	if err == nil && m.engine.describeLocal(&e.localHeader, l, size) {
		m.engine.local.Set(hash, e)
	}
}

// describeLocal fills in a local entry's header, and reports whether it is worth keeping.
func (m *engine) describeLocal(h *localHeader, l *lookup, size int) bool {
	expires := l.expires
	if l.ahead { // a read must reach Redis to start the refresh
		expires -= time.Duration(l.entry.lead) * time.Millisecond
	}
	now := hub.Uptime()
	*h = localHeader{record: l.entry.record, key: l.key, expires: min(expires, now+m.config.Local), version: l.version}
	for _, keys := range [][]string{{l.key}, l.tags, m.floors.names, m.tagKeys(nil, l.entry.tagIDs)} {
		for _, key := range keys {
			h.stripes = append(h.stripes, fence.StripeOf(key))
		}
	}
	// otter's node, its share of the table and the frequency sketch, and an entry's header.
	const overhead = 200
	bytes := overhead + 4*cap(h.stripes) + len(l.key) + len(l.entry.tagIDs) + len(l.entry.payload)
	size += bytes + bytes/4 // the allocator rounds up
	h.weight = uint32(size)
	return h.expires > now && int64(size) <= min(m.config.LocalSize, math.MaxInt32)
}
