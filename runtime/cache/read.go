package cache

import (
	"context"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/maypok86/otter/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// coldStreak is how many reads in a row must find nothing before the next goes
// straight to the claim, which reads too but costs Redis more on a hit.
const coldStreak = 3

// readOne is read for the usual call, without its slices.
func (m *Method[K, V]) readOne(ctx context.Context, l *lookup[K, V]) {
	switch {
	case len(l.tags) > 0 || m.hints != nil:
		m.read(ctx, []*lookup[K, V]{l})
	case !m.begin(ctx, l):
	case m.cold.Load() >= coldStreak:
		l.state = vacant
	default:
		var err error
		if l.reading, err = m.reads.Do(ctx, readRequest{l.key, m.floors}); err != nil {
			l.state, l.err = unreachable, err
			return
		}
		m.judge(l, "", nil)
	}
}

// begin reports whether what Redis holds for the lookup can be believed.
func (m *Method[K, V]) begin(ctx context.Context, l *lookup[K, V]) bool {
	if !m.hub.Node(l.key).Up() {
		l.state, l.err = unreachable, hub.ErrDown
		return false
	}
	// The version comes first: a write that fails to evict is kept before it is noted.
	if m.changes != nil {
		l.version = m.changes.Version(ctx)
	}
	if m.inDoubt(l.key) || m.inDoubt(l.tags...) || m.fences.AnyUnsent() && m.fences.Unsent(m.floors.names...) {
		l.state = unleasable
		return false
	}
	return true
}

// inDoubt reports whether an eviction of one of the keys may still be on its way.
func (s *store) inDoubt(keys ...string) bool {
	for _, key := range keys {
		if !s.hub.Node(key).Settled() {
			return true
		}
	}
	return s.fences.AnyUnsent() && s.fences.Unsent(keys...)
}

// read fetches the lookups' entries and tags in one round trip. It takes a
// second for entries whose result tags this instance did not know.
func (m *Method[K, V]) read(ctx context.Context, lookups []*lookup[K, V]) {
	hints := make([]string, len(lookups))
	for i, l := range lookups {
		if l.state = unread; m.hints != nil {
			hints[i], _ = m.hints.GetIfPresent(xxhash.Sum64String(l.key))
		}
	}
	for range 3 {
		if !m.readWith(ctx, lookups, hints) {
			return
		}
	}
	for _, l := range lookups {
		if l.state == unread { // its tags keep changing
			l.state = unleasable
		}
	}
}

// readWith reads the unread lookups along with the result tags that hints
// expect of them. It corrects wrong hints, and reports whether there were any.
func (m *Method[K, V]) readWith(ctx context.Context, lookups []*lookup[K, V], hints []string) (again bool) {
	requests := make([]readRequest, 0, len(lookups)*(1+len(lookups[0].tags)))
	for i, l := range lookups {
		if l.state != unread || !m.begin(ctx, l) {
			continue
		}
		tags := m.tagKeys(slices.Clip(l.tags), hints[i])
		if m.inDoubt(tags[len(l.tags):]...) {
			l.state = unleasable
			continue
		}
		requests = append(requests, readRequest{l.key, m.floors})
		for _, tag := range tags {
			requests = append(requests, readRequest{key: tag})
		}
	}
	results := m.reads.DoAll(ctx, requests)
	for i, l := range lookups {
		if l.state != unread {
			continue
		}
		own := results[:1+len(l.tags)+len(hints[i])/fence.TagIDLen]
		results = results[len(own):]
		if l.err = hub.FirstError(own); l.err != nil {
			l.state = unreachable
			continue
		}
		var tokens []string
		if len(own) > 1 {
			tokens = make([]string, len(own)-1)
			for j := range tokens {
				tokens[j] = own[1+j].Value.value
			}
		}
		l.reading, l.tokens = own[0].Value, tokens[:len(l.tags)]
		if actual := m.judge(l, hints[i], tokens[len(l.tags):]); l.state == unread {
			hints[i], again = actual, true
			m.hint(l.key, actual)
		}
	}
	return again
}

// judge moves a lookup on by what Redis held. If the entry has other result
// tags than those that were read, it stays unread and their ids are returned.
func (m *Method[K, V]) judge(l *lookup[K, V], tagIDs string, resultTokens []string) (actual string) {
	held := l.reading.value
	m.noteCold(held == "")
	l.state, l.keep = vacant, false
	stamp, tagged := stampWith(m.fingerprint, l.tokens)
	now := m.hub.Node(l.key).Now()

	e, isEntry := parseEntry(held)
	if isEntry && tagged && l.floor != 0 {
		if e.tagIDs != tagIDs && m.hints != nil {
			l.state = unread
			return e.tagIDs
		}
		if want, ok := stampWith(mix(stamp, l.floor), resultTokens); ok && e.stamp == want {
			left := e.left(now)
			if l.keep = true; left+l.grace > 0 {
				if l.keep = m.answer(l, e.record); l.keep {
					l.source, l.due = call.Redis, l.ahead && e.due(left) && !leaseStands(held, stamp, now)
					m.keepLocally(l, &e, left)
					return ""
				}
			}
		}
	}
	switch {
	case fence.IsFence(held):
		l.state = unleasable
	case tagged && leaseStands(held, stamp, now):
		l.state = awaiting
	case held != "" && !isEntry && !isLease(held):
		m.hub.Report(eventCorrupt, m.spec.Keys.Name, nil)
	}
	return ""
}

func (m *Method[K, V]) noteCold(cold bool) {
	switch streak := m.cold.Load(); {
	case cold && streak < coldStreak:
		m.cold.Store(streak + 1)
	case !cold && streak != 0:
		m.cold.Store(0)
	}
}

func newHints() *otter.Cache[uint64, string] {
	return otter.Must(&otter.Options[uint64, string]{
		MaximumWeight: 8 << 20,
		Weigher:       func(_ uint64, ids string) uint32 { return uint32(96 + len(ids)) },
		Executor:      inline,
	})
}

func (m *Method[K, V]) hint(key, tagIDs string) {
	m.hints.Set(xxhash.Sum64String(key), strings.Clone(tagIDs))
}
