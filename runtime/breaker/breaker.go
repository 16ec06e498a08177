// Package breaker stops calls to a failing dependency, on every instance of a
// service at once.
//
// A closed breaker counts successes in memory and reports failures to Redis.
// When the fleet's calls together cross the threshold it opens, and calls are
// refused with [ErrOpen]. After a pause it is half-open: the fleet admits a few
// probes, which close it or open it again. While Redis is down each instance
// does the same by itself.
package breaker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// ErrOpen matches the error of a call that a breaker refused.
var ErrOpen = call.NewRefusal("breaker: open")

// Error is a refusal. It matches [ErrOpen].
type Error struct {
	// Name is the breaker's.
	Name string
	// RetryAfter is how long it is until a call may be admitted.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	return fmt.Sprintf("breaker: %s is open; retry in %v", e.Name, e.RetryAfter.Round(time.Millisecond))
}

// Unwrap returns [ErrOpen].
func (e *Error) Unwrap() error { return ErrOpen }

// Breaker guards calls to one dependency. It keeps a separate state for each
// value of by that its calls give. It is safe for concurrent use.
type Breaker struct {
	group         *group
	slow, timeout time.Duration
	ok            func(error) bool
	meter         hub.Meter
}

// New returns a breaker without waiting for Redis. Breakers of one name share
// their state, on this Kit and on all others in its namespace.
func New(kit *rediskit.Kit, name string, cfg Config) (*Breaker, error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "breaker", name); err != nil {
		return nil, err
	}
	rules, err := cfg.rules()
	if err != nil {
		return nil, fmt.Errorf("breaker: %s: %w", name, err)
	}
	g := hub.Shared(h, name, func() *group { return newGroup(h, name, rules) })
	if g.rules != rules {
		return nil, fmt.Errorf("breaker: %s is already on this Kit with %v, not %v; give both the same settings, or different names", name, g.rules, rules)
	}
	b := &Breaker{group: g, slow: cfg.Slow, timeout: cfg.Timeout, ok: cfg.OK}
	b.meter = h.Meter("breaker", name, "call", rules.String(), hub.Setting("slow", cfg.Slow), hub.Setting("timeout", cfg.Timeout))
	g.join(b, cfg)
	h.SetGauge(g, g.gauge)
	return b, nil
}

// Call runs do unless the breaker is open for by, which is empty where one
// state serves all calls. A panic counts as a failure and goes on.
func Call[R any](ctx context.Context, b *Breaker, by string, do func(context.Context) (R, error)) (result R, err error) {
	var a attempt
	if err := b.begin(ctx, by, &a); err != nil {
		return result, err
	}
	v := failure
	defer func() { b.end(ctx, &a, v) }()
	limited := ctx
	if a.span != nil {
		limited = a.span.Context
	}
	if b.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(limited, b.timeout)
		defer cancel()
	}
	result, err = do(limited)
	if v = b.judge(ctx, err); v == failure && b.timeout > 0 {
		err = withDeadline(limited, err)
	}
	return result, err
}

// withDeadline has the error of a call that timed out say so, in whatever words
// the driver put it. The layers outside never see the limited context, and would
// take the work for undone: charge again, or lift a fence before the commit.
func withDeadline(limited context.Context, err error) error {
	if !errors.Is(limited.Err(), context.DeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w (%w)", err, context.DeadlineExceeded)
}

// Do is [Call] for a function that returns only an error.
func (b *Breaker) Do(ctx context.Context, by string, do func(context.Context) error) error {
	_, err := Call(ctx, b, by, func(ctx context.Context) (struct{}, error) { return struct{}{}, do(ctx) })
	return err
}

// verdict is what a call says about the dependency.
type verdict uint8

const (
	nothing verdict = iota
	success
	failure
)

// attempt is an admitted call.
type attempt struct {
	circuit *circuit
	period  uint32
	probe   *probe // nil unless the breaker was half-open
	started time.Duration
	doomed  bool      // its context had ended before it began
	span    *hub.Span // nil unless it is observed
}

func (b *Breaker) begin(ctx context.Context, by string, a *attempt) (err error) {
	if b.meter.On() {
		a.span = new(b.meter.Begin(ctx))
	}
	c := b.group.circuit(by)
	a.circuit, a.period = c, c.period.Load()
	if !c.calm() {
		if a.period, a.probe, err = c.admit(ctx); err != nil {
			a.tell(hub.OutcomeOf(err))
			return err
		}
	}
	a.doomed = ctx.Err() != nil
	if b.slow > 0 || b.timeout > 0 {
		a.started = hub.Uptime()
	}
	return nil
}

func (b *Breaker) end(ctx context.Context, a *attempt, v verdict) {
	switch {
	case v == failure && a.doomed:
		v = nothing
	case v == success && a.started != 0 && b.late(hub.Uptime()-a.started):
		v = failure
	}
	switch {
	case a.probe != nil:
		a.probe.settle(ctx, v)
	case v == success:
		a.circuit.succeed()
	case v == failure:
		a.circuit.fail(ctx, a.period)
	}
	a.tell(outcomes[v])
}

func (b *Breaker) late(took time.Duration) bool {
	return b.slow > 0 && took > b.slow || b.timeout > 0 && took > b.timeout
}

func (b *Breaker) judge(ctx context.Context, err error) verdict {
	switch {
	case err == nil:
		return success
	case errors.Is(ctx.Err(), context.Canceled), errors.Is(err, call.ErrRefused):
		return nothing
	case b.ok != nil && b.ok(err), call.IsMistake(err):
		return success
	}
	return failure
}
