package hub

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	probeInterval = 200 * time.Millisecond
	// settlePeriod gives other instances time to notice that an outage is over and
	// replay their evictions. go-redis redials a refusing server once a second.
	settlePeriod = 2 * time.Second
)

var (
	//go:embed clock.lua
	clockSource string
	clockScript = NewScript(clockSource).Repeatable()

	eventFailure = Event{"redis.failure", slog.LevelWarn, "a round trip failed"}
	eventDown    = Event{"redis.down", slog.LevelError, "Redis is down; calls no longer wait for it"}
	eventUp      = Event{"redis.up", slog.LevelInfo, "Redis is back"}
)

// Node is the health and the clock of one Redis master.
type Node struct {
	hub  *Hub
	name string
	tag  atomic.Pointer[string] // a hash tag that reaches this node
	lane lane

	down     atomic.Bool
	refusal  atomic.Pointer[error] // why it refuses writes, if it does
	settleAt atomic.Int64          // an Uptime; zero once it has passed
	outages  atomic.Uint64
	epoch    atomic.Int64 // the server's time, in Unix nanoseconds, at Uptime zero

	failure atomic.Pointer[error]
	retired atomic.Bool
	wakeup  chan struct{}
}

func newNode(h *Hub, name, tag string) *Node {
	n := &Node{hub: h, name: name, wakeup: make(chan struct{}, 1)}
	n.lane.node = n
	n.tag.Store(&tag)
	n.epoch.Store(started.UnixNano())
	h.Go(n.monitor)
	return n
}

// Up reports whether calls are sent. It is false from when both a round trip
// and a separate probe have failed until a probe succeeds.
func (n *Node) Up() bool { return !n.down.Load() }

// Settled reports whether the node is up and takes writes, and has for long enough that
// evictions which were kept during an outage have landed.
func (n *Node) Settled() bool {
	if n.down.Load() || n.readOnly() {
		return false
	}
	at := n.settleAt.Load()
	if at == 0 {
		return true
	}
	return int64(Uptime()) >= at && (n.settleAt.CompareAndSwap(at, 0) || n.settleAt.Load() == 0)
}

// Outages counts the times that the node went down.
func (n *Node) Outages() uint64 { return n.outages.Load() }

// Outages changes whenever any node goes down, comes back or begins to refuse writes.
func (h *Hub) Outages() uint64 { return h.outages.Load() }

// Now estimates the server's clock without a round trip. Before the first
// probe or SetClock it is this machine's clock.
func (n *Node) Now() time.Time { return time.Unix(0, n.epoch.Load()+int64(Uptime())) }

// SetClock takes the server's time from the reply to a command sent at the
// given Uptime. The estimate errs on the late side, so nothing outlives its expiry.
func (n *Node) SetClock(server time.Time, sent time.Duration) {
	n.epoch.Store(server.UnixNano() - int64(sent))
}

func (n *Node) suspect(err error) {
	if errors.Is(err, errReadOnly) {
		n.refusesWrites(err)
	}
	n.failure.Store(&err)
	n.wake()
}

func (n *Node) unsettle() { n.settleAt.Store(int64(Uptime() + settlePeriod)) }

func (n *Node) retire() {
	n.retired.Store(true)
	n.wake()
}

func (n *Node) wake() {
	select {
	case n.wakeup <- struct{}{}:
	default:
	}
}

// monitor probes the node after a failure, while it is down or read-only, and while it
// is watched. Calls that succeed spare no probe, since they do not show that it takes writes.
func (n *Node) monitor(ctx context.Context) {
	defer n.down.Store(false) // nobody is left to see it come back, so calls must try
	defer n.refusal.Store(nil)
	var failing, readOnly bool
	for !n.retired.Load() {
		watched := n.hub.roster.watched.Load()
		if failure := n.failure.Swap(nil); failure != nil {
			n.hub.Report(eventFailure, n.name, *failure)
			failing = true
		}
		if readOnly = n.reportWrites(readOnly); failing || readOnly || watched {
			err := n.probe(ctx)
			if ctx.Err() != nil {
				return
			}
			n.record(err, failing)
			failing, readOnly = err != nil, n.reportWrites(readOnly)
		}
		var tick <-chan time.Time
		if failing || readOnly || watched {
			tick = time.After(probeInterval)
		}
		select {
		case <-tick:
		case <-n.wakeup:
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) record(probeErr error, failedBefore bool) {
	switch {
	case probeErr == nil && n.down.Load():
		n.unsettle()
		n.hub.outages.Add(1) // messages may have been lost until just now
		n.down.Store(false)
		n.hub.Report(eventUp, n.name, nil)
	case probeErr != nil && failedBefore && !n.down.Load():
		n.outages.Add(1)
		n.hub.outages.Add(1)
		n.down.Store(true)
		n.hub.Report(eventDown, n.name, probeErr)
	}
}

func (n *Node) probe(ctx context.Context) error {
	h := n.hub
	command := clockScript.Command([]string{h.prefix + "~probe" + *n.tag.Load()})
	command.Flat = true
	sent := Uptime()
	clock, err := bounded(ctx, h.timeout, func(ctx context.Context) ([]string, error) {
		var reply [1]Reply
		h.exchange(ctx, []Command{command}, reply[:])
		return reply[0].Strings, reply[0].err
	})
	if err != nil {
		return err
	}
	if len(clock) != 3 {
		return fmt.Errorf("rediskit: TIME answered %q", clock)
	}
	seconds, _ := strconv.ParseInt(clock[0], 10, 64)
	micros, _ := strconv.ParseInt(clock[1], 10, 64)
	n.SetClock(time.Unix(seconds, micros*1000), sent)
	n.recordWrites(clock[2])
	return nil
}

// bounded returns what call does, or gives up on it after the timeout.
func bounded[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan Result[T], 1)
	go func() {
		value, err := call(ctx)
		done <- Result[T]{value, err}
	}()
	select {
	case r := <-done:
		return r.Value, r.Err
	case <-ctx.Done():
		var zero T
		return zero, errTimeout
	}
}
