package call

import (
	"context"
	"errors"
)

// ErrRefused matches the errors with which the kit itself turns a call away.
// They say nothing about the health of what is behind it.
var ErrRefused = errors.New("rediskit: call refused")

type refusal struct{ text string }

func (r *refusal) Error() string        { return r.text }
func (r *refusal) Is(target error) bool { return target == ErrRefused }

// NewRefusal returns a sentinel error that also matches ErrRefused.
func NewRefusal(text string) error { return &refusal{text} }

// Outcome is how a write or a transaction ended.
type Outcome uint8

const (
	// Uncertain follows a timeout, a cancellation or a panic: the work may yet commit.
	Uncertain Outcome = iota
	// Failed follows any other error. The work is over, though it may have had effects.
	Failed
	// Succeeded follows a nil error.
	Succeeded
)

// OutcomeOf judges the error that a call with ctx returned.
func OutcomeOf(ctx context.Context, err error) Outcome {
	switch {
	case err == nil:
		return Succeeded
	case ctx.Err() != nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), cutShort(err):
		return Uncertain
	}
	return Failed
}
