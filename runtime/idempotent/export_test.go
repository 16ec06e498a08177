package idempotent

import (
	"context"
	"time"
)

// SetLeaseLife shortens how long it takes to notice a dead call.
func (m *Method[R]) SetLeaseLife(d time.Duration) { m.leaseLife = d }

// Write sends the claim or the end of the call with this token, and reports whether Redis took it.
func (m *Method[R]) Write(ctx context.Context, id, token string, to State) (bool, error) {
	return m.apply(ctx, m.records.write, id, token, to)
}

// Renew is Write for the renewal of a lease.
func (m *Method[R]) Renew(ctx context.Context, id, token string) (bool, error) {
	return m.apply(ctx, m.records.hold, id, token, Processing)
}

func (m *Method[R]) apply(ctx context.Context, op operation, id, token string, to State) (bool, error) {
	a := attempt[R]{method: m, key: m.recordPrefix + id, args: "same", token: token}
	rec, err := op.do(ctx, a.change(to, ""))
	return rec.owned, err
}
