package discovery

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const (
	// pollInterval bounds how late a watcher is when announcements do not reach it.
	pollInterval = time.Second
	// burstPause lets one read serve many announcements while a fleet starts.
	burstPause = 10 * time.Millisecond
	// maxGoodbyes bounds the announcements kept between two reads.
	maxGoodbyes = 4096
)

var (
	eventStale      = hub.Event{Kind: "discovery.stale", Level: slog.LevelWarn, Message: "the instance list could not be read; the last known one serves"}
	eventUnreadable = hub.Event{Kind: "discovery.unreadable", Level: slog.LevelWarn, Message: "an entry of the instance list was skipped"}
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

func (w *Watcher) run() {
	subscription := bus.Of(w.hub).Subscribe(w.list, bus.Handler{Message: w.heard, Ready: w.wake, Lost: w.deafened})
	defer subscription.Close()
	for {
		pause := time.NewTimer(w.step())
		if !hub.Sleep(w.life, burstPause) {
			return
		}
		select {
		case <-pause.C:
		case <-w.wakeup:
		case <-w.life.Done():
			return
		}
	}
}

func (w *Watcher) heard(_, token string) {
	w.mu.Lock()
	if token != "" && len(w.left) < maxGoodbyes {
		w.left = append(w.left, token)
	}
	w.mu.Unlock()
	w.wake()
}

func (w *Watcher) deafened() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lost = true
}

// step reads the list and returns how long the next read can wait.
func (w *Watcher) step() time.Duration {
	w.mu.Lock()
	waiting := w.next
	w.next = nil
	w.mu.Unlock()

	pause, err := w.read()
	if err != nil && w.life.Err() == nil {
		w.hub.Report(eventStale, w.service, err)
		w.roster.troubled, pause = true, pollInterval/4
	}
	if waiting != nil {
		if err != nil {
			waiting.err = fmt.Errorf("discovery: cannot list %s: %w", w.service, err)
		}
		close(waiting.done)
	}
	return pause
}

func (w *Watcher) read() (time.Duration, error) {
	command := readScript.Command([]string{w.list}, w.roster.version)
	command.Flat = true
	reply, err := w.hub.Do(w.life, command)
	if err != nil {
		return 0, err
	}
	if len(reply.Strings) < 3 {
		return 0, errors.New("the reply lacks the list's version")
	}
	w.mu.Lock()
	left, lost, known := w.left, w.lost, w.known
	w.left, w.lost = nil, false
	w.mu.Unlock()

	now := hub.Uptime()
	w.roster.troubled = w.roster.troubled || lost
	changed, unreadable := w.roster.update(now, reply.Strings[0], reply.Strings[3:], left)
	if unreadable != nil {
		w.hub.Report(eventUnreadable, w.service, unreadable)
	}
	if changed || !known {
		w.publish(w.roster.instances())
	}
	return w.roster.patience(now, untilFirstExpiry(reply.Strings[1], reply.Strings[2])), nil
}

// untilFirstExpiry returns the time between two of Redis's, but at most pollInterval.
func untilFirstExpiry(now, expiry string) time.Duration {
	from, _ := strconv.ParseFloat(now, 64)
	to, err := strconv.ParseFloat(expiry, 64)
	if err != nil || to-from >= float64(pollInterval.Milliseconds()) {
		return pollInterval
	}
	return time.Duration(to-from+1) * time.Millisecond
}

// publish needs no lock to read, as only this goroutine writes.
func (w *Watcher) publish(instances []Instance) {
	same := func(a, b Instance) bool { return sameEndpoint(a, b) && a.Weight == b.Weight }
	if w.known && slices.EqualFunc(instances, w.instances, same) {
		return
	}
	w.onChange(instances)
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.instances, w.known, w.changed = instances, true, make(chan struct{})
}

// sameEndpoint reports whether a connection made to one instance serves for the other.
func sameEndpoint(a, b Instance) bool {
	return a.ID == b.ID && a.Addr == b.Addr && maps.Equal(a.Metadata, b.Metadata)
}
