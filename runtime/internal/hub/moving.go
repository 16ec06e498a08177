package hub

import (
	"sync/atomic"
	"time"
)

// movePeriod is how long a slot counts as moving after Redis last said so.
const movePeriod = time.Second

// movingSlots holds, as Uptimes, until when the slots that share each place count as moving.
// Such a slot refuses a command with several keys unless all of them exist on one side of the move.
type movingSlots [64]atomic.Int64

func (m *movingSlots) note(slot int) { m[slot%len(m)].Store(int64(Uptime() + movePeriod)) }

func (m *movingSlots) has(slot int) bool {
	if m == nil {
		return false
	}
	until := m[slot%len(m)].Load()
	return until != 0 && int64(Uptime()) < until
}
