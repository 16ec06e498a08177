package cache

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Writer is one method that changes what cached methods read.
type Writer struct {
	store  *store
	name   string
	config WriteConfig
	meter  hub.Meter
}

// NewWriter returns a writer, whose name appears in errors and logs. It does not wait for Redis.
func NewWriter(kit *rediskit.Kit, name string, config WriteConfig) (*Writer, error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "cache", name); err != nil {
		return nil, err
	}
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("cache: %s: %w", name, err)
	}
	meter := h.Meter("evict", name, "write", hub.Setting("delay", config.Delay), config.Outage.setting())
	return &Writer{store: storeOf(h), name: name, config: config, meter: meter}, nil
}

// Write fences the targets, calls inner, and evicts them whatever became of it.
//
// It calls targets before inner with a nil result, and again after it, since
// inner may assign an id. After a panic the result is nil again. If inner timed
// out, was cancelled or panicked it may yet commit, so the fences stay for 10 s.
func Write[R any](ctx context.Context, w *Writer, targets func(t *Targets, result *R), inner func(context.Context) (R, error)) (result R, err error) {
	err = w.meter.Do(ctx, func(ctx context.Context) (err error) {
		result, err = fenced(ctx, w, targets, inner)
		return err
	})
	return result, err
}

func fenced[R any](ctx context.Context, w *Writer, targets func(t *Targets, result *R), inner func(context.Context) (R, error)) (result R, err error) {
	t := &Targets{store: w.store, ahead: true}
	targets(t, nil)
	write, err := w.begin(ctx, t)
	if err != nil {
		return result, err
	}
	t.list, t.ahead = t.list[:0], false

	outcome := call.Uncertain
	var returned *R
	defer func() {
		// An eviction that fails is kept and reported, and is not the write's failure.
		_ = write.End(ctx, fence.Ending{Outcome: outcome, Targets: t.list, Puts: t.puts, Delay: w.config.Delay})
	}()
	defer func() { targets(t, returned) }()
	result, err = inner(ctx)
	if returned, outcome = &result, call.OutcomeOf(ctx, err); outcome == call.Succeeded {
		t.ctx = ctx
	}
	return result, err
}

func (w *Writer) begin(ctx context.Context, t *Targets) (*fence.Write, error) {
	write, err := w.store.fences.Begin(ctx, w.name, t.list, t.watches)
	if len(t.list) == 0 && !w.store.hub.Node(w.name).Up() {
		err = hub.ErrDown
	}
	switch {
	case ctx.Err() != nil:
		write.Abort()
		return nil, ctx.Err()
	case err != nil && w.config.Outage == OutageFail:
		write.Abort()
		return nil, fmt.Errorf("cache: %s was not called, as its evictions cannot reach Redis: %w", w.name, err)
	}
	return write, nil
}
