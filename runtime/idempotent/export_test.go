package idempotent

import "time"

// SetLeaseLife shortens how long it takes to notice a dead call.
func (m *Method[R]) SetLeaseLife(d time.Duration) { m.leaseLife = d }
