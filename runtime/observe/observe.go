// Package observe defines what a Kit tells about itself: each call and event as
// it happens, to an [Observer], and the [State] of its parts on request.
//
// Package debugpage shows all of it, and the module contrib/otel exports it to OpenTelemetry.
package observe

import (
	"context"
	"log/slog"
	"time"
)

// Observer hears of a Kit's calls and events. Attach one with Kit.Observe.
//
// Its methods run concurrently, on the goroutines that do the work. They must
// return quickly, and must not call through the Kit.
type Observer interface {
	// Begin is called as a call starts. The call goes on with the context that it
	// returns, which must be ctx or derive from it. end, unless nil, is called once.
	Begin(ctx context.Context, op *Operation) (_ context.Context, end End)
	// Event is called for every event, also those that the log leaves out.
	Event(Event)
}

// End takes the outcome and the duration of a call.
type End func(outcome Outcome, took time.Duration)

// Operation is one thing that one layer does for one method. A Kit has a bounded
// number of them, which never change, so the pointer can be the key of a map.
type Operation struct {
	// Layer is the primitive, such as "cache" or "breaker".
	Layer string `json:"layer"`
	// Name is the method or group that the primitive was made for.
	Name string `json:"name"`
	// Action tells the layer's operations apart, such as "get" and "load".
	Action string `json:"action"`
	// Policy is the settings in force, written like a directive's options.
	Policy string `json:"policy,omitempty"`
}

// Outcome says how a call ended.
type Outcome uint8

// The outcomes.
const (
	OK          Outcome = iota
	LocalHit            // answered by the in-process tier
	RedisHit            // answered by a cache entry in Redis
	Miss                // answered by a load, its own or a concurrent call's
	Bypass              // went past the cache, as asked or in a transaction
	NotFound            // there is no such row, session or key
	Replayed            // answered with the stored result of an earlier idempotent call
	Fallback            // failed, and was answered by a fallback
	Refused             // turned away by a limiter, a breaker, a full queue or the like
	Ignored             // counts as nothing for this breaker or limiter
	Canceled            // its caller left
	Unavailable         // it needed Redis and could not reach it
	Error               // any other error
	Panic               // it did not return

	// Outcomes is how many outcomes there are.
	Outcomes = iota
)

var outcomeNames = [Outcomes]string{
	"ok", "local_hit", "redis_hit", "miss", "bypass", "not_found", "replayed",
	"fallback", "refused", "ignored", "canceled", "unavailable", "error", "panic",
}

// String returns the outcome as a label, such as "local_hit".
func (o Outcome) String() string {
	if o >= Outcomes {
		return "unknown"
	}
	return outcomeNames[o]
}

// Failed reports whether the outcome is Unavailable, Error or Panic.
func (o Outcome) Failed() bool { return o == Unavailable || o == Error || o == Panic }

// Event is something that operators should hear of, such as an outage.
type Event struct {
	// Kind names it, such as "redis.down".
	Kind string
	// Subject is the method, group or node that it happened to.
	Subject string
	// Level and Message are those of its log line.
	Level   slog.Level
	Message string
	// Err is its cause, or nil. It may come from an inner method, and so hold users' data.
	Err error
}
