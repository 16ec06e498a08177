package cache

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// state is how far a lookup has come.
type state uint8

const (
	unread      state = iota
	vacant            // it may take the lease
	awaiting          // another caller has the lease
	leased            // it has the lease
	unleasable        // the key is fenced or in doubt, so it loads by turns
	unreachable       // Redis failed
	alone             // it loads without anybody
	answered
)

// lookup is one caller's search for one entry.
type lookup[K, V any] struct {
	k    K
	key  string
	tags []string // the keys of the tags that follow from the arguments

	hint   string   // the ids of the result tags that the entry is expected to have
	wanted []string // tags, and then the keys of those

	batch bool // an omitted key is an answer
	ahead bool // the caller refreshes entries that are due
	stale bool // the caller accepts an expired entry

	state           state
	rounds, rereads uint8
	keep            bool // the entry is intact, and should stay readable under a lease
	due             bool

	// What Redis held, after the version was taken.
	version fence.Version
	held    string
	floor   uint64
	tokens  []string

	arrived time.Duration // an Uptime within the call
	flight  *flight       // while it holds or asks for a lease
	turn    *turn

	// The answer.
	value   V
	err     error
	omitted bool
	source  call.Source
}

var (
	buffers  = sync.Pool{New: func() any { return new([]byte) }}
	errNoKey = errors.New("the arguments have no key: they hold a cycle or a function, or fail to marshal")
)

// build returns what write appends, with one allocation.
func build(write func(b []byte) []byte) string {
	buffer := buffers.Get().(*[]byte)
	*buffer = write((*buffer)[:0])
	s := string(*buffer)
	if cap(*buffer) <= 1<<20 {
		buffers.Put(buffer)
	}
	return s
}

// appendKey appends the key of k's entry, and returns where the key that all
// its variants share ends. It is false if the call must bypass the cache.
func (m *Method[K, V]) appendKey(ctx context.Context, b []byte, k K) (_ []byte, shared int, ok bool) {
	b = m.spec.Keys.Key(append(b, m.hub.Prefix()...), k)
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
func (m *Method[K, V]) locate(ctx context.Context, l *lookup[K, V]) (ok bool) {
	var shared int
	l.key = build(func(b []byte) []byte {
		if b, shared, ok = m.appendKey(ctx, b, l.k); ok && key.Failed(b) {
			m.hub.Report(eventUncacheable, m.spec.Keys.Name, errNoKey)
			ok = false
		}
		return b
	})
	if !ok {
		return false
	}
	if shared < len(l.key) {
		l.tags = append(l.tags, l.key[:shared+len(variantMark)])
	}
	for i := range m.spec.Keys.Patterns {
		l.tags = append(l.tags, m.spec.Keys.patternKey(m.hub.Prefix(), i, l.k))
	}
	if m.spec.Tags != nil {
		for _, tag := range m.spec.Tags(l.k) {
			l.tags = append(l.tags, m.fences.TagTarget(tag).Key)
		}
	}
	return true
}

// tagKeys appends the keys of the tags with these ids.
func (s *store) tagKeys(keys []string, ids string) []string {
	for ; ids != ""; ids = ids[fence.TagIDLen:] {
		keys = append(keys, s.fences.TagKey(ids[:fence.TagIDLen]))
	}
	return keys
}

// all reports whether every lookup is in the given state.
func all[K, V any](lookups []*lookup[K, V], s state) bool {
	return !slices.ContainsFunc(lookups, func(l *lookup[K, V]) bool { return l.state != s })
}

// those returns the lookups that are in the given state.
func those[K, V any](lookups []*lookup[K, V], s state) []*lookup[K, V] {
	if all(lookups, s) {
		return lookups
	}
	var found []*lookup[K, V]
	for _, l := range lookups {
		if l.state == s {
			found = append(found, l)
		}
	}
	return found
}
