package discovery

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Watcher follows the instances of one service. It is safe for concurrent use.
type Watcher struct {
	hub      *hub.Hub
	service  string
	list     string
	roster   roster // the goroutine's own
	onChange func([]Instance)
	wakeup   chan struct{}
	life     context.Context
	stop     context.CancelFunc
	stopped  chan struct{}

	mu        sync.Mutex
	instances []Instance
	known     bool          // a read has succeeded
	changed   chan struct{} // closed when instances is replaced
	next      *attempt      // not begun yet
	left      []string      // tokens announced since the last read
	lost      bool          // the subscription broke since the last read
}

// attempt is one read of the list, or one dial, that callers can wait for.
type attempt struct {
	done chan struct{}
	err  error
}

// Watch starts following a service, without waiting for Redis. It stops when
// the watcher or the Kit is closed.
func Watch(kit *rediskit.Kit, service string) (*Watcher, error) {
	return watch(kit, service, func([]Instance) {}, func() {})
}

// watch calls onChange with each new list, and onStop at the end, on one goroutine.
func watch(kit *rediskit.Kit, service string, onChange func([]Instance), onStop func()) (*Watcher, error) {
	h, list, err := locate(kit, service)
	if err != nil {
		return nil, err
	}
	w := &Watcher{
		hub: h, service: service, list: list, roster: roster{service: service}, onChange: onChange,
		wakeup: make(chan struct{}, 1), stopped: make(chan struct{}), changed: make(chan struct{}),
	}
	w.life, w.stop = context.WithCancel(context.Background())
	h.SetGauge(w, w.gauge)
	running := h.Go(func(kitLife context.Context) {
		defer close(w.stopped)
		defer h.SetGauge(w, nil)
		defer onStop()
		defer context.AfterFunc(kitLife, w.stop)()
		w.run()
	})
	if !running {
		h.SetGauge(w, nil)
		return nil, ErrClosed
	}
	return w, nil
}

// Instances returns the live instances, sorted by ID. It makes a round trip
// only if it knows of none, and fails only if it has never seen the list.
func (w *Watcher) Instances(ctx context.Context) ([]Instance, error) {
	if w.life.Err() != nil {
		return nil, ErrClosed
	}
	if instances, _, _ := w.snapshot(); len(instances) > 0 {
		return instances, nil
	}
	err := w.refresh(ctx)
	if instances, known, _ := w.snapshot(); known {
		return instances, nil
	}
	return nil, err
}

// All yields the list once it is known and again after each change, until ctx
// ends or the watcher is closed. A slow loop skips to the latest list.
func (w *Watcher) All(ctx context.Context) iter.Seq[[]Instance] {
	return func(yield func([]Instance) bool) {
		for {
			instances, known, changed := w.snapshot()
			if known && !yield(instances) {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			case <-w.life.Done():
				return
			}
		}
	}
}

// Close stops the watcher.
func (w *Watcher) Close() {
	w.stop()
	<-w.stopped
}

func (w *Watcher) snapshot() (instances []Instance, known bool, changed <-chan struct{}) {
	w.mu.Lock()
	instances, known, changed = w.instances, w.known, w.changed
	w.mu.Unlock()
	instances = slices.Clone(instances)
	for i := range instances {
		instances[i].Metadata = maps.Clone(instances[i].Metadata)
	}
	return instances, known, changed
}

// refresh waits for a read that begins after this call, and so sees every earlier registration.
func (w *Watcher) refresh(ctx context.Context) error {
	w.mu.Lock()
	if w.next == nil {
		w.next = &attempt{done: make(chan struct{})}
	}
	read := w.next
	w.mu.Unlock()
	w.wake()
	select {
	case <-read.done:
		return read.err
	case <-ctx.Done():
		return ctx.Err()
	case <-w.life.Done():
		return ErrClosed
	}
}

func (w *Watcher) wake() {
	select {
	case w.wakeup <- struct{}{}:
	default:
	}
}
