package bloom

import (
	"sync/atomic"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	memoSlots = 1 << 16
	// memoEraBits makes an era last 2^35 ns, about half a minute.
	memoEraBits = 35
)

// memo remembers keys that the filter let through, so that a cache hit behind
// it costs no further round trip. It may be stale, since letting a key through
// is always safe. A new era forgets all, and with it the keys that a rebuild dropped.
type memo struct {
	slots  [memoSlots]atomic.Uint64
	resets atomic.Uint64
}

func (m *memo) mark(hash uint64) uint64 {
	return hash + uint64(hub.Uptime()>>memoEraBits) + m.resets.Load()
}

func (m *memo) has(hash uint64) bool { return m.slots[hash%memoSlots].Load() == m.mark(hash) }
func (m *memo) add(hash uint64)      { m.slots[hash%memoSlots].Store(m.mark(hash)) }
func (m *memo) reset()               { m.resets.Add(1) }
