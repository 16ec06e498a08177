package fence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

// Write is the fences of one write, from before its inner call until after it.
type Write struct {
	fences *Fences
	name   string
	writer string
	began  Moment
	hold   *lease.Hold

	mu      sync.Mutex // guards targets against the renewals
	targets []Target
	index   map[string]int // of targets, once there are many
	placed  int            // how many leading targets were sent a fence
	exposed bool           // some target is known to have no fence
	early   int            // how many were fenced before the inner call

	watched []watched
}

// Begin fences the targets and keeps them fenced. End or Abort must follow,
// also after an error, which says that some fence may not stand.
//
// It also reads the watched tags, on which the entries that the write will store depend.
func (f *Fences) Begin(ctx context.Context, name string, targets []Target, watches []Watch) (*Write, error) {
	w := &Write{fences: f, name: name, writer: lease.Token(), began: Moment{Uptime: hub.Uptime()}}
	w.add(targets)
	reads := w.watch(watches)
	results := w.place(ctx, reads...)
	w.early = len(w.targets)
	w.noteTokens(results[w.early:])
	if results = results[:w.early]; len(results) > 0 && results[0].Err == nil {
		w.began.Node, w.began.Micros = f.hub.Node(w.targets[0].Key), results[0].Value.micros
	}
	w.hold = lease.Keep(renewal, w.renew)
	return w, hub.FirstError(results)
}

func (w *Write) add(targets []Target) {
	w.mu.Lock()
	defer w.mu.Unlock()
	const many = 16
	if w.index == nil && len(w.targets)+len(targets) > many {
		w.index = make(map[string]int, len(w.targets)+len(targets))
		for i, t := range w.targets {
			w.index[t.Key] = i
		}
	}
	for _, t := range targets {
		if w.find(t.Key) >= 0 {
			continue
		}
		if w.index != nil {
			w.index[t.Key] = len(w.targets)
		}
		w.targets = append(w.targets, t)
	}
}

func (w *Write) find(key string) int {
	if w.index == nil {
		return slices.IndexFunc(w.targets, func(t Target) bool { return t.Key == key })
	}
	if i, ok := w.index[key]; ok {
		return i
	}
	return -1
}

// place fences the targets that were added since it last ran, and sends more steps after theirs.
func (w *Write) place(ctx context.Context, more ...step) []hub.Result[stepReply] {
	added := w.targets[w.placed:]
	w.placed = len(w.targets)
	results := w.fences.steps.DoAll(ctx, append(w.stepsOn(added, stepHold, life), more...))
	w.exposed = w.exposed || hub.FirstError(results[:len(added)]) != nil
	w.fences.changes.note(added)
	return results
}

func (w *Write) stepsOn(targets []Target, letter byte, d time.Duration) []step {
	steps := make([]step, len(targets), len(targets)+len(w.watched))
	for i, t := range targets {
		steps[i] = t.on(letter, w.writer, d)
	}
	return steps
}

func (w *Write) renew() bool {
	w.mu.Lock()
	steps := w.stepsOn(w.targets, stepRenew, life)
	w.mu.Unlock()
	w.fences.steps.DoAll(context.Background(), steps) // the next one tries again
	return true
}

// Abort lifts the fences of a write that was not attempted.
func (w *Write) Abort() {
	go func() {
		w.hold.Release()
		w.fences.steps.DoAll(context.Background(), w.stepsOn(w.targets, stepRelease, 0))
	}()
}

// Ending says how a write ends.
type Ending struct {
	Outcome call.Outcome
	// Targets are those known after the call. They may repeat earlier ones.
	Targets []Target
	// Puts are stored if the write succeeded and nothing overlapped it. Each must be among the targets.
	Puts []Put
	// Delay keeps the fences for this long.
	Delay time.Duration
}

// End evicts the write's targets, or has its transaction do so. An error says
// that some evictions were kept for a replay.
func (w *Write) End(ctx context.Context, e Ending) error {
	w.add(e.Targets)
	info := call.From(ctx)
	if info.InTransaction() {
		e.Puts = nil
		if info.Tx != nil {
			w.place(context.Background())
		}
		if info.Tx.OnEnd(func(outcome call.Outcome) {
			_ = w.lift(context.Background(), Ending{Outcome: min(outcome, e.Outcome), Delay: e.Delay}) // reported, and nobody is left to tell
		}) {
			return nil
		}
		e.Delay = max(e.Delay, afterBound)
	}
	if ctx.Done() == nil || w.exposed || w.placed < len(w.targets) {
		return w.lift(context.Background(), e)
	}
	// Fences stand on all targets, so the caller can leave with its context.
	if ctx.Err() == nil && hub.Uptime()-w.began.Uptime < renewal/2 { // no renewal can hold it up
		if err := w.lift(ctx, e); ctx.Err() == nil {
			return err
		}
		e.Puts = nil // it is unknown how far that came, so evict again
	}
	w.fences.changes.note(w.targets)
	lifted := make(chan error, 1)
	go func() { lifted <- w.lift(context.Background(), e) }()
	select {
	case err := <-lifted:
		return err
	case <-ctx.Done():
		return nil
	}
}

// lift ends the fences. If ctx ends first, it must be called again.
func (w *Write) lift(ctx context.Context, e Ending) error {
	w.hold.Release()
	if e.Outcome == call.Uncertain {
		e.Delay = max(e.Delay, afterDoubt)
	}
	defer w.fences.changes.note(w.targets)
	if len(e.Puts) > 0 && e.Delay <= 0 && e.Outcome == call.Succeeded && !w.exposed {
		return w.writeThrough(ctx, e.Puts)
	}
	return w.evict(ctx, w.targets, e.Delay)
}

func (w *Write) evict(ctx context.Context, targets []Target, delay time.Duration) error {
	steps := make([]step, len(targets))
	for i, t := range targets {
		steps[i] = t.eviction(w.writer, delay)
	}
	return w.keepFailed(ctx, targets, w.fences.steps.DoAll(ctx, steps), delay)
}

func (t Target) eviction(writer string, delay time.Duration) step {
	if delay > 0 {
		return t.on(stepLinger, writer, delay)
	}
	return t.on(stepRelease, writer, 0)
}

// keepFailed keeps for a replay each target whose result is an error.
func (w *Write) keepFailed(ctx context.Context, targets []Target, results []hub.Result[stepReply], delay time.Duration) error {
	var failed []Target
	var cause error
	for i, t := range targets {
		if err := results[i].Err; err != nil && !errors.Is(err, ctx.Err()) {
			failed, cause = append(failed, t), err
		}
	}
	if cause == nil {
		return nil
	}
	w.fences.keep(w.name, failed, w.writer, delay, cause)
	return fmt.Errorf("rediskit: the eviction is kept and will be replayed: %w", cause)
}

// Evict removes the targets, for a change that has been made already or is part of ctx's transaction.
func (f *Fences) Evict(ctx context.Context, name string, targets []Target) error {
	w, _ := f.Begin(ctx, name, nil, nil) // nothing is sent, so nothing fails
	return w.End(ctx, Ending{Outcome: call.Succeeded, Targets: targets})
}
