package idempotent

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

// State is how far a request has come.
type State uint8

const (
	// None is the state of an id that was never seen, or whose record has expired.
	None State = iota
	// Pending is a request that was accepted, and whose call has not begun.
	Pending
	// Processing is a request whose call is running.
	Processing
	// Succeeded is a request whose repeats get the stored result.
	Succeeded
	// Failed is a request whose next repeat runs again.
	Failed
	// Unknown is a request whose call died, panicked or timed out.
	Unknown
)

// stateNames are also stored in records.
var stateNames = [...]string{"none", "pending", "processing", "succeeded", "failed", "unknown"}

// String returns the state in lower case, such as "succeeded".
func (s State) String() string {
	if s > Unknown {
		return fmt.Sprintf("State(%d)", uint8(s))
	}
	return stateNames[s]
}

// MarshalText returns the state's name, so that JSON shows it.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Status is what is known of a request.
type Status[R any] struct {
	State State
	// Since is when it reached the state, on Redis's clock.
	Since time.Time
	// Result is set if it succeeded.
	Result R
	// Reason says why it failed or is unknown: the first 500 characters of the call's error.
	Reason string
}

// Status reads a request's record. With [ErrResultLost], all but the Result is set.
func (m *Method[R]) Status(ctx context.Context, id string) (status Status[R], err error) {
	recordKey, err := m.recordKey(id)
	if err != nil {
		return status, err
	}
	rec, err := m.records.read.do(ctx, change{key: recordKey})
	if err != nil {
		return status, m.wrap(err)
	}
	status.State, status.Since = rec.state, rec.since
	if rec.state == Succeeded {
		status.Result, err = m.decode(rec.detail)
	} else {
		status.Reason = rec.detail
	}
	return status, err
}

// Resolve ends an [Unknown] request with what its call should have returned.
// With a nil failure repeats get result; otherwise the next repeat runs again.
func (m *Method[R]) Resolve(ctx context.Context, id string, result R, failure error) (err error) {
	c := change{token: lease.Token(), state: Succeeded, life: m.cfg.TTL}
	if c.key, err = m.recordKey(id); err != nil {
		return err
	}
	if failure != nil {
		c.state, c.detail = Failed, describe(failure)
	} else if c.detail, err = marshal(&result); err != nil {
		return fmt.Errorf("idempotent: %s: %w", m.name, err)
	}
	rec, err := m.records.resolve.do(ctx, c)
	switch {
	case err != nil:
		return m.wrap(err)
	case !rec.owned:
		return m.wrap(fmt.Errorf("%w; the state of this one is %v", ErrNotUnknown, rec.state))
	}
	return nil
}
