package effect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	maxWrites  = 100_000
	maxBytes   = 64 << 20
	maxAge     = 5 * time.Minute
	retryPause = 100 * time.Millisecond
	// parallel is how many keys are retried at once, which the batcher pipelines.
	parallel = 128
	// closeGrace bounds a Close whose context has no deadline.
	closeGrace = 10 * time.Second
)

var (
	errFull   = fmt.Errorf("effect: %d writes or %d MiB already wait for Redis", maxWrites, maxBytes>>20)
	errClosed = errors.New("effect: the Kit has closed")
)

// backlog holds the writes that wait for another attempt.
type backlog struct {
	hub    *hub.Hub
	maxAge time.Duration
	writes atomic.Int64

	mu       sync.Mutex
	lines    map[string]*line
	bytes    int
	retrying bool
	closed   bool
}

// line is the waiting writes of one key, oldest first.
type line struct {
	key     string
	waiting []waiting
	moving  bool          // the last attempt got through
	emptied chan struct{} // closed when the line is gone
}

type waiting struct {
	Write
	since time.Duration
}

func (b *backlog) start(h *hub.Hub) {
	b.hub, b.maxAge, b.lines = h, maxAge, map[string]*line{}
	h.OnClose(b.drain)
}

// awaitTurn reports whether no earlier write to the key is left. It gives a
// moving line a moment to empty: were every new write to join it, a busy key
// would stay at one write per round trip for good.
func (b *backlog) awaitTurn(ctx context.Context, key string) bool {
	if b.writes.Load() == 0 {
		return true
	}
	b.mu.Lock()
	l := b.lines[key]
	moving := l != nil && l.moving
	b.mu.Unlock()
	if !moving {
		return l == nil
	}
	select {
	case <-l.emptied:
		return true
	case <-ctx.Done():
	case <-time.After(b.hub.Timeout()):
	}
	return false
}

func (b *backlog) add(w Write) {
	if err := b.admit(w); err != nil {
		w.finish(b.hub, err)
	}
}

func (b *backlog) admit(w Write) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.writes.Load() >= maxWrites || b.bytes+w.Size > maxBytes {
		return errFull
	}
	if b.closed || !b.retrying && !b.hub.Go(b.retry) {
		return errClosed
	}
	b.retrying = true
	l := b.lines[w.Key]
	if l == nil {
		l = &line{key: w.Key, emptied: make(chan struct{})}
		b.lines[w.Key] = l
	}
	l.waiting = append(l.waiting, waiting{w, hub.Uptime()})
	b.bytes += w.Size
	b.writes.Add(1)
	return nil
}

// retry works on every line in turn until none is left.
func (b *backlog) retry(ctx context.Context) {
	for {
		b.mu.Lock()
		lines := slices.Collect(maps.Values(b.lines))
		b.retrying = len(lines) > 0
		b.mu.Unlock()
		if len(lines) == 0 {
			return
		}
		began := hub.Uptime()
		var next atomic.Int64
		var workers sync.WaitGroup
		for range min(parallel, len(lines)) {
			workers.Go(func() {
				for i := int(next.Add(1)); i <= len(lines); i = int(next.Add(1)) {
					b.advance(ctx, lines[i-1])
				}
			})
		}
		workers.Wait()
		// Going through a long backlog must not keep a core busy during an outage.
		hub.Sleep(ctx, max(retryPause, min(4*(hub.Uptime()-began), time.Second)))
	}
}

// advance sends the line's writes in order, until one has to wait again.
func (b *backlog) advance(ctx context.Context, l *line) {
	for more := true; more; {
		b.mu.Lock()
		w := l.waiting[0]
		b.mu.Unlock()
		err := w.Send(ctx)
		switch {
		case !passing(ctx, err):
		case ctx.Err() != nil:
			err = errClosed
		case hub.Uptime()-w.since < b.maxAge:
			b.mu.Lock()
			l.moving = false
			b.mu.Unlock()
			return
		}
		w.finish(b.hub, err)
		more = b.pop(l, err == nil)
	}
}

func (b *backlog) pop(l *line, sent bool) (more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytes -= l.waiting[0].Size
	b.writes.Add(-1)
	l.waiting[0] = waiting{}
	l.waiting, l.moving = l.waiting[1:], sent
	if len(l.waiting) == 0 {
		delete(b.lines, l.key)
		close(l.emptied)
	}
	return len(l.waiting) > 0
}

func (b *backlog) drain(ctx context.Context) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, closeGrace)
		defer cancel()
	}
	for b.writes.Load() > 0 && hub.Sleep(ctx, retryPause/10) {
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	if left := b.writes.Load(); left > 0 {
		return fmt.Errorf("effect: %d after-effects were not sent: %w", left, hub.ErrUnavailable)
	}
	return nil
}
