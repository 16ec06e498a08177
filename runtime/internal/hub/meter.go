package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

// Meter tells the Kit's observers of the calls of one operation.
type Meter struct {
	audience *atomic.Pointer[audience]
	op       *observe.Operation
}

// Meter returns the meter of an operation, whose policy is those of the settings that are not empty.
func (h *Hub) Meter(layer, name, action string, settings ...string) Meter {
	policy := strings.Join(strings.Fields(strings.Join(settings, " ")), " ")
	return Meter{&h.watchers.audience, h.watchers.operation(observe.Operation{Layer: layer, Name: name, Action: action, Policy: policy})}
}

// Setting returns "name=value" for a policy, or nothing if the value is zero.
func Setting[T comparable](name string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	text := fmt.Sprint(value)
	if _, ok := any(value).(time.Duration); ok {
		text = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
	}
	return name + "=" + text
}

// On reports whether anyone observes. It is all that a hot path pays otherwise.
func (m Meter) On() bool { return m.audience.Load() != nil }

// Run observes do as one call.
func (m Meter) Run(ctx context.Context, do func(context.Context) observe.Outcome) {
	if !m.On() {
		do(ctx)
		return
	}
	span, outcome := m.Begin(ctx), observe.Panic
	defer func() { span.End(outcome) }()
	outcome = do(span.Context)
}

// Do is Run for a call whose error says how it ended.
func (m Meter) Do(ctx context.Context, do func(context.Context) error) (err error) {
	if !m.On() {
		return do(ctx)
	}
	m.Run(ctx, func(ctx context.Context) observe.Outcome {
		err = do(ctx)
		return OutcomeOf(err)
	})
	return err
}

// Span is a call under way, for the primitives that cannot use Run. The zero Span tells nobody.
type Span struct {
	// Context is the one to go on with.
	Context context.Context

	end     observe.End
	started time.Duration
}

// Begin starts a call, which the caller must End.
func (m Meter) Begin(ctx context.Context) Span {
	a := m.audience.Load()
	if a == nil {
		return Span{Context: ctx}
	}
	ctx, end := a.begin(ctx, m.op)
	return Span{ctx, end, Uptime()}
}

// End ends the call.
func (s *Span) End(outcome observe.Outcome) {
	if s.end != nil {
		s.end(outcome, Uptime()-s.started)
	}
}

// OutcomeOf returns the outcome of a call that ended with err.
func OutcomeOf(err error) observe.Outcome {
	switch {
	case err == nil:
		return observe.OK
	case errors.Is(err, ErrUnavailable):
		return observe.Unavailable
	case errors.Is(err, call.ErrRefused):
		return observe.Refused
	case errors.Is(err, context.Canceled):
		return observe.Canceled
	}
	return observe.Error
}

// OutcomeOfLookup is OutcomeOf for a call that may end with notFound.
func OutcomeOfLookup(err, notFound error) observe.Outcome {
	if errors.Is(err, notFound) {
		return observe.NotFound
	}
	return OutcomeOf(err)
}
