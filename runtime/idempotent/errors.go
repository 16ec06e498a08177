package idempotent

import (
	"errors"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/durable"
)

// The errors of a call that did not run.
var (
	// ErrUnknown means that an earlier call died, panicked or timed out, and may have done its work.
	ErrUnknown = call.NewRefusal("idempotent: the outcome of an earlier call with this id is unknown until it is resolved")
	// ErrMismatch means that the id was used before, with other arguments.
	ErrMismatch = call.NewRefusal("idempotent: the id was already used with other arguments")
	// ErrNoID means that the id is empty.
	ErrNoID = call.NewRefusal("idempotent: the id is empty")
	// ErrTooManyFailures matches a [*FailuresError].
	ErrTooManyFailures = call.NewRefusal("idempotent: too many failures")
	// ErrResultLost means that the request succeeded before, but its result could not be stored or read back.
	ErrResultLost = call.NewRefusal("idempotent: the request succeeded, but its result is not available")
	// ErrInTransaction means that the call is in a database transaction whose end the kit cannot see.
	ErrInTransaction = call.NewRefusal("idempotent: a rollback would leave the request recorded as a success; run the transaction inside rediskit.Transaction")
	// ErrNotDurable means that Redis's settings could lose a record. See [Disk].
	ErrNotDurable = durable.ErrNotDurable

	errForeign = call.NewRefusal("idempotent: the id's key holds a record of a later release, or other data")
)

// ErrNotUnknown is the error of resolving a request whose state is not [Unknown].
var ErrNotUnknown = errors.New("idempotent: only a request whose outcome is unknown can be resolved")

// FailuresError refuses a caller that has reached Config.MaxFailures.
type FailuresError struct {
	// RetryAfter is how long it is until enough of the failures have lapsed.
	RetryAfter time.Duration
}

func (e *FailuresError) Error() string {
	return fmt.Sprintf("%v; retry in %v", ErrTooManyFailures, e.RetryAfter)
}

// Unwrap returns [ErrTooManyFailures].
func (e *FailuresError) Unwrap() error { return ErrTooManyFailures }
