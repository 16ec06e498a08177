package cache

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// coldStreak is how many reads in a row must find nothing before the next goes
// straight to the claim, which reads too but costs Redis more on a hit.
const coldStreak = 3

// maxRead is the most entries that one round trip reads.
const maxRead = 4096

// reader keeps a method with large entries out of the round trips that all primitives share.
func (m *engine) reader() *hub.Batcher[readRequest, reading] {
	if m.large.Load() {
		return m.largeReads
	}
	return m.reads
}

// readOne is read for one lookup, which it keeps off the heap.
func (m *engine) readOne(ctx context.Context, l *lookup) {
	tagged := len(l.tags) > 0 || m.hints != nil
	if tagged && m.hub.Sharded() {
		copied := *l
		m.read(ctx, []*lookup{&copied})
		*l = copied
		return
	}
	for m.begin(ctx, l) {
		if !tagged && m.cold.Load() >= coldStreak {
			l.state = vacant
			return
		}
		held, err := m.reader().Do(ctx, readRequest{l.key, l.wanted, m.floors})
		m.accept(l, held, err)
	}
}

// read fetches the unread lookups' entries and tags in one round trip. It takes
// a second for entries whose result tags this instance did not know.
func (m *engine) read(ctx context.Context, lookups []*lookup) {
	for part := range slices.Chunk(lookups, maxRead) {
		for {
			keys := 0
			for _, l := range part {
				if m.begin(ctx, l) {
					keys += 1 + len(l.wanted)
				}
			}
			if keys == 0 {
				break
			}
			if m.hub.Sharded() {
				m.readApart(ctx, those(part, unread), keys)
			} else {
				m.readTogether(ctx, those(part, unread), keys)
			}
		}
	}
}

// readTogether makes one request of all keys, which are on one server.
func (m *engine) readTogether(ctx context.Context, lookups []*lookup, total int) {
	keys := make([]string, 0, total)
	for _, l := range lookups {
		keys = append(append(keys, l.key), l.wanted...)
	}
	held, err := m.reader().Do(ctx, readRequest{keys[0], keys[1:], m.floors})
	for i, l := range lookups {
		rest := held.more
		if err == nil {
			if i > 0 {
				held.value, rest = rest[0], rest[1:]
			}
			held.more, rest = rest[:len(l.wanted)], rest[len(l.wanted):]
		}
		m.accept(l, held, err)
		held.more = rest
	}
}

// readApart makes a request of each key, since each may be on another server.
func (m *engine) readApart(ctx context.Context, lookups []*lookup, total int) {
	requests := make([]readRequest, 0, total)
	for _, l := range lookups {
		requests = append(requests, readRequest{key: l.key, floors: m.floors})
		for _, tag := range l.wanted {
			requests = append(requests, readRequest{key: tag})
		}
	}
	results := m.reader().DoAll(ctx, requests)
	for _, l := range lookups {
		own := results[:1+len(l.wanted)]
		results = results[len(own):]
		held := own[0].Value
		held.more = make([]string, len(l.wanted))
		for i := range held.more {
			held.more[i] = own[1+i].Value.value
		}
		m.accept(l, held, hub.FirstError(own))
	}
}

// begin reports whether the lookup is to be read: it is unread, and what Redis holds for it can be believed.
func (m *engine) begin(ctx context.Context, l *lookup) bool {
	if l.state != unread {
		return false
	}
	if !m.hub.Node(l.key).Up() {
		l.state, l.err = unreachable, hub.ErrDown
		return false
	}
	if l.wanted = l.tags; m.hints != nil {
		if l.rereads == 0 {
			l.hint, _ = m.hints.GetIfPresent(xxhash.Sum64String(l.key))
		}
		l.wanted = m.tagKeys(slices.Clip(l.tags), l.hint)
	}
	// The version comes first: a write that fails to evict is kept before it is noted.
	if m.changes != nil {
		l.version = m.changes.Version(ctx)
	}
	if m.inDoubt(l.key) || m.inDoubt(l.wanted...) || m.fences.AnyUnsent() && m.fences.Unsent(m.floors.names...) {
		l.state = unleasable
		return false
	}
	return true
}

// accept moves a lookup on by the reply to its read.
func (m *engine) accept(l *lookup, held reading, err error) {
	if l.err = err; err != nil {
		l.state = unreachable
		return
	}
	if len(held.value) >= hub.BulkBytes {
		m.large.Store(true)
	}
	l.held, l.floor, l.tokens = held.value, held.floor, held.more[:len(l.tags)]
	actual := m.judge(l, l.hint, held.more[len(l.tags):])
	if l.state != unread {
		l.rereads = 0
		return
	}
	l.hint = actual
	m.hint(l.key, actual)
	if l.rereads++; l.rereads == 3 { // its tags keep changing
		l.state = unleasable
	}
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

// judge moves a lookup on by what Redis held. If the entry has other result
// tags than those that were read, it stays unread and their ids are returned.
func (m *engine) judge(l *lookup, tagIDs string, resultTokens []string) (actual string) {
	held := l.held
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
		want, ok := stampWith(mix(stamp, l.floor), resultTokens)
		if ok = ok && e.stamp == want; ok {
			isEntry = e.unpack()
		}
		if ok && isEntry {
			left := e.left(now)
			l.keep = true
			if (left > 0 || l.stale && left+m.config.Stale > 0) && m.answer(l, e, call.Redis) {
				l.due = l.ahead && e.due(left) && !leaseStands(held, stamp, now)
				m.noteExpiry(l)
				return ""
			}
		}
	}
	switch {
	case fence.IsFence(held):
		l.state = unleasable
	case tagged && leaseStands(held, stamp, now):
		l.state = awaiting
	case held != "" && !isEntry && !isLease(held):
		m.report(eventCorrupt, nil)
	}
	return ""
}

// noteExpiry lets the local tier keep the lookup's entry, which Redis holds.
func (m *engine) noteExpiry(l *lookup) {
	if m.local != nil {
		// In this order, and less a millisecond of rounding, it errs on the early side.
		l.expires = hub.Uptime() + l.entry.left(m.hub.Node(l.key).Now()) - time.Millisecond
	}
}

func (m *engine) noteCold(cold bool) {
	switch streak := m.cold.Load(); {
	case cold && streak < coldStreak:
		m.cold.Store(streak + 1)
	case !cold && streak != 0:
		m.cold.Store(0)
	}
}

func newHints() boundedMap[uint64, string] {
	return newBoundedMap(8<<20, func(_ uint64, ids string) uint32 { return uint32(96 + len(ids)) })
}

func (m *engine) hint(key, tagIDs string) {
	m.hints.Set(xxhash.Sum64String(key), strings.Clone(tagIDs))
}
