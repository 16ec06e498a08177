// Package effect runs the writes to Redis that follow a successful call, such
// as publishing a message. The call has succeeded whatever becomes of them, so
// they return no error: they are retried while Redis is unavailable, and reported.
package effect

import (
	"context"
	"errors"
	"log/slog"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

var (
	eventRetry   = hub.Event{Kind: "effect.retry", Level: slog.LevelWarn, Message: "an after-effect failed and will be retried"}
	eventDropped = hub.Event{Kind: "effect.dropped", Level: slog.LevelError, Message: "an after-effect was given up"}
)

// Write is one after-effect. It may run long after the call has returned, so it
// holds encoded copies and nothing that the caller can still change.
type Write struct {
	// Subject names the method in reports.
	Subject string
	// Key orders writes: one never overtakes an earlier one with the same Key.
	Key string
	// Size is about how many bytes Send keeps alive.
	Size int
	// Send makes one attempt. It is called again after an error that matches
	// hub.ErrUnavailable or is its context's, so it must be harmless to repeat.
	Send func(context.Context) error
	// Err is why the write could not be prepared. It is reported, and nothing is sent.
	Err error
	// Step says that the write is part of a call that observers hear of, and no call of its own.
	Step bool

	release func() // called after the last attempt
}

// Runner runs the after-effects of one Kit.
type Runner struct {
	hub     *hub.Hub
	backlog backlog
	senders senders
}

// Of returns the hub's runner. Call it in constructors, so that Close drains it.
func Of(h *hub.Hub) *Runner {
	return hub.Shared(h, "", func() *Runner {
		r := &Runner{hub: h}
		r.backlog.start(h)
		h.SetGauge(r, func(context.Context) observe.State { return observe.State{Effects: int(r.backlog.writes.Load())} })
		return r
	})
}

// Run makes the write's first attempt, and leaves any further ones to the
// background. In a rediskit.Transaction it does so when that has succeeded.
func (r *Runner) Run(ctx context.Context, w Write) {
	if tx := call.From(ctx).Tx; tx != nil {
		// The transaction's own context may have been cancelled by the time it ends.
		if tx.OnCommit(func() { r.attempt(context.WithoutCancel(ctx), w) }) {
			return
		}
	}
	r.attempt(ctx, w)
}

func (r *Runner) attempt(ctx context.Context, w Write) {
	if w.Err != nil {
		w.finish(r.hub, w.Err)
		return
	}
	if !r.backlog.awaitTurn(ctx, w.Key) {
		r.backlog.add(w)
		return
	}
	err := r.send(ctx, &w)
	if !passing(ctx, err) {
		w.finish(r.hub, err)
		return
	}
	if ctx.Err() == nil {
		r.hub.Report(eventRetry, w.Subject, err)
	}
	r.backlog.add(w)
}

func (r *Runner) send(ctx context.Context, w *Write) error {
	if r.hub.Observed() && !w.Step {
		return r.hub.Meter("effect", w.Subject, "send").Do(ctx, w.Send)
	}
	return w.Send(ctx)
}

// passing reports whether another attempt could succeed where this one failed.
func passing(ctx context.Context, err error) bool {
	return err != nil && (errors.Is(err, hub.ErrUnavailable) || ctx.Err() != nil && errors.Is(err, ctx.Err()))
}

func (w *Write) finish(h *hub.Hub, err error) {
	if err != nil {
		h.Report(eventDropped, w.Subject, err)
	}
	if w.release != nil {
		w.release()
	}
}
