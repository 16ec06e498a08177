package ratelimit

import (
	"errors"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

var (
	// ErrLimited matches every refusal by a limiter. The error itself is an [*Error].
	ErrLimited = call.NewRefusal("ratelimit: limit exceeded")
	// ErrCost matches the error for a cost that is negative, or that no wait would admit.
	ErrCost = call.NewRefusal("ratelimit: impossible cost")
)

// Error is a refusal. It matches ErrLimited, and under the Deny policy also rediskit.ErrUnavailable.
type Error struct {
	// RetryAfter is how long from now until the call could be admitted.
	RetryAfter time.Duration

	limiter *Limiter
	outage  error
}

// Error names the limiter but not the caller, which may be private.
func (e *Error) Error() string {
	switch {
	case e.limiter == nil:
		return fmt.Sprintf("%v; retry after %v", ErrLimited, e.RetryAfter)
	case e.outage != nil:
		return fmt.Sprintf("ratelimit: %s refuses calls that it cannot count: %v", e.limiter.name, e.outage)
	}
	retry := (e.RetryAfter + time.Millisecond - 1).Truncate(time.Millisecond)
	return fmt.Sprintf("ratelimit: %s is over its limit of %v; retry after %v", e.limiter.name, e.limiter.budget.cfg.Rate, retry)
}

// Unwrap returns ErrLimited.
func (e *Error) Unwrap() error { return ErrLimited }

// Is matches the failure of Redis, if that is why the call was refused.
func (e *Error) Is(target error) bool { return e.outage != nil && errors.Is(e.outage, target) }

// Status returns the state of the limit that refused the call.
func (e *Error) Status() Status {
	status := Status{Reset: e.RetryAfter}
	if e.limiter != nil {
		status.Limit = e.limiter.budget.cfg.quota()
	}
	return status
}

// costError is for a cost that its limiter could never admit.
type costError struct {
	limiter *Limiter
	cost    int64
}

func (e *costError) Error() string {
	return fmt.Sprintf("%v: a call costs %d, and %s admits costs from 0 to %d", ErrCost, e.cost, e.limiter.name, e.limiter.budget.cfg.capacity())
}

func (e *costError) Unwrap() error { return ErrCost }

// refuser returns the limiter that err comes from, or nil.
func refuser(err error) *Limiter {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.limiter
	}
	if impossible, ok := errors.AsType[*costError](err); ok {
		return impossible.limiter
	}
	return nil
}
