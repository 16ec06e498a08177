package hub

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/observe"
)

// maxOperations bounds memory and labels where a program makes up names as it runs.
const maxOperations = 8192

// watchers is a Kit's observers, and what there is for them to see.
type watchers struct {
	audience atomic.Pointer[audience] // nil while it would be empty

	mu         sync.RWMutex
	operations []*observe.Operation
	known      map[observe.Operation]*observe.Operation
	gauges     map[any]Gauge
}

// audience is replaced, never changed. It holds pointers since an Observer need not be comparable.
type audience []*observe.Observer

// Observe attaches an observer until stop is called.
func (h *Hub) Observe(o observe.Observer) (stop func()) {
	h.watchers.change(func(a audience) audience { return append(a, &o) })
	return func() {
		h.watchers.change(func(a audience) audience {
			return slices.DeleteFunc(a, func(member *observe.Observer) bool { return member == &o })
		})
	}
}

// Observed reports whether an observer is attached.
func (h *Hub) Observed() bool { return h.watchers.audience.Load() != nil }

func (w *watchers) change(edit func(audience) audience) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if next := edit(slices.Clone(w.attached())); len(next) > 0 {
		w.audience.Store(&next)
	} else {
		w.audience.Store(nil)
	}
}

func (w *watchers) attached() audience {
	if a := w.audience.Load(); a != nil {
		return *a
	}
	return nil
}

// begin nests the observers: the first to begin is the last to end.
func (a audience) begin(ctx context.Context, op *observe.Operation) (_ context.Context, all observe.End) {
	for _, o := range a {
		var end observe.End
		ctx, end = (*o).Begin(ctx, op)
		all = both(end, all)
	}
	return ctx, all
}

func both(first, second observe.End) observe.End {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(outcome observe.Outcome, took time.Duration) {
		first(outcome, took)
		second(outcome, took)
	}
}

func (w *watchers) tell(event Event, subject string, err error) {
	for _, o := range w.attached() {
		(*o).Event(observe.Event{Kind: event.Kind, Subject: subject, Level: event.Level, Message: event.Message, Err: err})
	}
}

// operation returns the one Operation that equals op.
func (w *watchers) operation(op observe.Operation) *observe.Operation {
	w.mu.RLock()
	found := w.known[op]
	w.mu.RUnlock()
	if found != nil {
		return found
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.known[op] == nil && len(w.operations) >= maxOperations {
		op.Name, op.Policy = "other", ""
	}
	if w.known[op] == nil {
		if w.known == nil {
			w.known = map[observe.Operation]*observe.Operation{}
		}
		w.known[op] = new(op)
		w.operations = append(w.operations, w.known[op])
	}
	return w.known[op]
}

// Operations returns the Kit's operations, oldest first.
func (h *Hub) Operations() []*observe.Operation {
	h.watchers.mu.RLock()
	defer h.watchers.mu.RUnlock()
	return slices.Clone(h.watchers.operations)
}
