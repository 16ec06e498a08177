//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

const (
	// patience is exhausted only by a hang: the workloads' contexts and clients would wait for ever.
	patience = time.Minute
	pause    = 100 * time.Millisecond
)

func TestMain(m *testing.M) {
	redistest.Overlap()
	os.Exit(m.Run())
}

// turns keeps the fleets that run at once few enough for a small machine.
var turns = make(chan struct{}, 4)

func takeTurn(t *testing.T) {
	t.Parallel()
	turns <- struct{}{}
	t.Cleanup(func() { <-turns })
}

// errDegraded is for a round that broke no promise, but did not see the primitive at work.
var errDegraded = errors.New("degraded")

func degraded(why string) error { return fmt.Errorf("%w: %s", errDegraded, why) }

// A workload uses one primitive. Its functions return nil if they saw it work,
// an error that the fleet tolerates, or any other error for a broken promise.
type workload struct {
	name string
	// round is called again and again, with n counting from 1.
	round func(ctx context.Context, n int64) error
	// settle, if set, is called after the last round until it returns nil.
	settle func(ctx context.Context) error
}

func (f *fleet) workloads() (all []workload) {
	for _, l := range f.limiters() {
		all = append(all, l.workload())
	}
	for _, c := range f.cachedTables() {
		all = append(all, c.workload())
	}
	return append(all, f.otherWorkloads()...)
}

// otherWorkloads are those of the primitives that are neither limiters nor plain caches.
func (f *fleet) otherWorkloads() []workload {
	return []workload{
		f.writeBehind(), f.bloom(), f.breaker(), f.fallback(), f.idempotent(),
		f.tallied("script", "scripts", f.a.store.Script).workload(),
		f.tallied("command", "commands", f.a.store.Command).workload(),
		f.afterEffect(), f.geo(), f.unique(), f.pubsub(), f.session(), f.discovery(), f.readModel(), f.feed(),
	}
}

// tolerates reports whether err, and each error joined in it, is no broken promise.
func (f *fleet) tolerates(err error) bool {
	if all, ok := err.(failures); ok { //nolint:errorlint // only the outermost is split
		for _, one := range all {
			if !f.tolerates(one) {
				return false
			}
		}
		return true
	}
	return err == nil || errors.Is(err, errDegraded) ||
		!f.reliable && (errors.Is(err, rediskit.ErrUnavailable) || errors.Is(err, writebehind.ErrNotDurable))
}

// failures is the errors of one round. Unlike with errors.Join, a tolerated one hides no other.
type failures []error

func (all failures) Error() string { return errors.Join(all...).Error() }

func join(errs ...error) error {
	if errors.Join(errs...) == nil {
		return nil
	}
	return failures(errs)
}

// broken turns any error into a broken promise, for calls that no fault of Redis may fail.
func broken(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("must not fail: " + err.Error())
}

// run is all workloads, going on at once.
type run struct {
	fleet    *fleet
	cells    []*cell
	stopping atomic.Bool
}

type cell struct {
	workload
	rounds, healthy atomic.Int64
	settled         atomic.Bool

	mu       sync.Mutex
	last     error
	problems []error
}

func (f *fleet) run(t *testing.T, workloads []workload) *run {
	r := &run{fleet: f}
	for _, w := range workloads {
		c := &cell{workload: w}
		r.cells = append(r.cells, c)
		go r.drive(t, c)
	}
	return r
}

func (r *run) drive(t *testing.T, c *cell) {
	ctx, over := context.Background(), t.Context()
	for !r.stopping.Load() && over.Err() == nil {
		next := time.Now().Add(r.fleet.pace)
		if r.note(c, c.round(ctx, c.rounds.Load()+1)) {
			c.healthy.Add(1)
		}
		c.rounds.Add(1)
		time.Sleep(max(pause, time.Until(next)))
	}
	for c.settle != nil && over.Err() == nil && !r.note(c, c.settle(ctx)) {
		time.Sleep(pause)
	}
	c.settled.Store(true)
}

func (r *run) note(c *cell, err error) (healthy bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last = err; !r.fleet.tolerates(err) && len(c.problems) < 3 {
		c.problems = append(c.problems, err)
	}
	return err == nil
}

// await waits for each cell to get somewhere, and blames those that do not.
func (r *run) await(what string, there func(*cell) bool) {
	deadline := time.Now().Add(patience)
	for _, c := range r.cells {
		for !there(c) && !c.failed() {
			if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
				c.mu.Lock()
				c.problems = append(c.problems, fmt.Errorf("it never %s; its last result: %w", what, c.last))
				c.mu.Unlock()
			}
		}
	}
}

func (c *cell) failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.problems) > 0
}

func (r *run) awaitMore(what string, more int64, counter func(*cell) *atomic.Int64) {
	goals := map[*cell]int64{}
	for _, c := range r.cells {
		goals[c] = counter(c).Load() + more
	}
	r.await(what, func(c *cell) bool { return counter(c).Load() >= goals[c] })
}

// awaitRounds waits until each workload has begun and ended a round.
func (r *run) awaitRounds() {
	r.awaitMore("ended a round", 2, func(c *cell) *atomic.Int64 { return &c.rounds })
}

// awaitHealthy waits until each workload has seen its primitive work in that many more rounds.
func (r *run) awaitHealthy(rounds int64) {
	r.awaitMore("worked", rounds, func(c *cell) *atomic.Int64 { return &c.healthy })
}

// finish ends the workloads and the fleet, and gives each workload's verdict as a subtest.
func (r *run) finish(t *testing.T) {
	r.stopping.Store(true)
	r.await("settled", func(c *cell) bool { return c.settled.Load() })
	for _, c := range r.cells {
		t.Run(c.name, func(t *testing.T) {
			c.mu.Lock()
			defer c.mu.Unlock()
			for _, problem := range c.problems {
				t.Error(problem)
			}
		})
	}
	if err := r.fleet.close(); err != nil {
		t.Error("Close:", err)
	}
}
