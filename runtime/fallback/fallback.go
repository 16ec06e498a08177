// Package fallback answers a call that has failed from somewhere else: an
// expired cache entry, a value that was stored for the purpose, or a function.
package fallback

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var eventServed = map[call.Source]hub.Event{
	call.Stale:  {Kind: "fallback.stale", Level: slog.LevelWarn, Message: "a failed call was answered with an expired entry"},
	call.Preset: {Kind: "fallback.preset", Level: slog.LevelWarn, Message: "a failed call was answered with its preset value"},
	call.Func:   {Kind: "fallback.func", Level: slog.LevelWarn, Message: "a failed call was answered by its fallback function"},
}

// Config holds a method's settings.
type Config struct {
	// Preset has a failed call look for the value that [Method.Set] stored.
	Preset bool
	// OK names more errors that are an answer and no failure, such as not-found.
	OK func(error) bool
	// Cached says that calls go through a cache, which tells rediskit.Trace where a success came from.
	Cached bool
}

// Method is the fallback of one method with the result R. It is safe for concurrent use.
type Method[R any] struct {
	hub   *hub.Hub
	name  string
	cfg   Config
	meter hub.Meter

	presetKey string
	lastSeen  atomic.Pointer[string] // the preset as stored, for when Redis fails too
}

// Sources are the fallbacks that depend on one call's arguments. Each may be nil.
type Sources[R any] struct {
	// Stale returns the expired entry, if there is one. It is tried before the preset.
	Stale func(ctx context.Context) (R, bool)
	// Func gets the call's error. It is tried last.
	Func func(ctx context.Context, cause error) (R, error)
}

// New returns a method's fallback without waiting for Redis. Instances that give one name share the preset.
func New[R any](kit *rediskit.Kit, name string, cfg Config) (*Method[R], error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "fallback", name); err != nil {
		return nil, err
	}
	m := &Method[R]{hub: h, name: name, cfg: cfg, presetKey: h.Prefix() + "~preset:" + string(key.String(nil, name))}
	m.meter = h.Meter("fallback", name, "call", hub.Setting("preset", cfg.Preset))
	m.lastSeen.Store(new(string))
	if cfg.Preset {
		h.Go(m.follow)
	}
	return m, nil
}

// Call returns what do returns, unless that is a failure and a fallback has an
// answer. Not-found, the caller's other mistakes and its cancellation are no failures.
func (m *Method[R]) Call(ctx context.Context, do func(context.Context) (R, error), sources Sources[R]) (result R, err error) {
	m.meter.Run(ctx, func(ctx context.Context) observe.Outcome {
		if result, err = do(ctx); err == nil || !m.failed(ctx, err) {
			if !m.cfg.Cached {
				call.From(ctx).Record(call.Inner)
			}
			return outcomeOfAnswer(err)
		}
		if result, err = m.replace(ctx, result, err, sources); err != nil {
			return hub.OutcomeOf(err)
		}
		return observe.Fallback
	})
	return result, err
}

func outcomeOfAnswer(err error) observe.Outcome {
	if errors.Is(err, context.Canceled) {
		return observe.Canceled
	}
	return observe.OK
}

// replace returns the first fallback's answer to a call that failed with err.
func (m *Method[R]) replace(ctx context.Context, result R, err error, sources Sources[R]) (R, error) {
	if sources.Stale != nil {
		if stale, ok := sources.Stale(ctx); ok {
			return m.serve(ctx, stale, call.Stale, err)
		}
	}
	if preset, ok := m.preset(ctx); ok {
		return m.serve(ctx, preset, call.Preset, err)
	}
	if sources.Func == nil {
		return result, err
	}
	made, funcErr := sources.Func(ctx, err)
	switch {
	case funcErr == nil:
		return m.serve(ctx, made, call.Func, err)
	case errors.Is(funcErr, err):
		return made, funcErr
	}
	return made, fmt.Errorf("%w; fallback: %w", err, funcErr)
}

func (m *Method[R]) failed(ctx context.Context, err error) bool {
	return !errors.Is(ctx.Err(), context.Canceled) && (m.cfg.OK == nil || !m.cfg.OK(err)) && !call.IsMistake(err)
}

func (m *Method[R]) serve(ctx context.Context, result R, source call.Source, cause error) (R, error) {
	m.hub.Report(eventServed[source], m.name, cause)
	call.From(ctx).Record(source)
	return result, nil
}
