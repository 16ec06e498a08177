package hub

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// minInFlight lets Redis work on one batch while the client works on another.
	minInFlight = 2
	// A distant server gets one more for each flightSpacing of its round trip, so
	// that a request seldom waits for another's. maxInFlight leaves room in a default pool.
	flightSpacing = 100 * time.Microsecond
	maxInFlight   = 10
)

// lane queues the batches of one Batcher for one node.
type lane[Req, Res any] struct {
	batcher *Batcher[Req, Res]
	node    *Node

	mu       sync.Mutex
	batches  []*batch[Req, Res] // unfinished, oldest first; those in flight lead
	inFlight int
	serving  int // workers that have or are about to take a batch
	lastSize int
	fastest  time.Duration // of the recent round trips
	// One timer watches all batches, since setting one per batch shows in a lone call's time.
	watchdog *time.Timer
	watching bool
}

// board adds a request to the last batch. The caller holds the lock.
func (l *lane[Req, Res]) board(req Req) Pending[Req, Res] {
	n := len(l.batches)
	if n == l.inFlight || l.batches[n-1].full() {
		l.open()
	}
	b := l.batches[len(l.batches)-1]
	b.reqs = append(b.reqs, req)
	index := len(b.reqs) - 1
	if size := l.batcher.merge.Size; size != nil {
		b.bytes += size(&b.reqs[index])
	}
	return Pending[Req, Res]{b, index}
}

func (l *lane[Req, Res]) open() {
	timeout := l.batcher.hub.timeout
	l.batches = append(l.batches, newBatch[Req, Res](l.lastSize, Uptime()+timeout))
	switch {
	case l.watchdog == nil:
		l.watchdog = time.AfterFunc(timeout, l.expire)
	case !l.watching:
		l.watchdog.Reset(timeout)
	}
	l.watching = true
}

// flights returns how many batches may be in flight at once.
func (l *lane[Req, Res]) flights() int {
	return min(max(minInFlight, int(l.fastest/flightSpacing)), maxInFlight)
}

// ripe reports whether a batch waits and should go now. A round trip to a near
// server costs more than it saves if it carries far less than the one in flight.
func (l *lane[Req, Res]) ripe() bool {
	if l.inFlight == len(l.batches) {
		return false
	}
	return l.inFlight == 0 || l.flights() > minInFlight || 2*len(l.batches[l.inFlight].reqs) >= l.lastSize
}

// depart releases the lock, and calls a worker if a batch is ripe and there is room.
func (l *lane[Req, Res]) depart() {
	call := l.serving < min(l.flights(), len(l.batches)) && l.ripe()
	if call {
		l.serving++
	}
	l.mu.Unlock()
	if call {
		l.batcher.hub.workers.start(l)
	}
}

// serve sends batches until none is ripe.
func (l *lane[Req, Res]) serve(w *worker) {
	l.mu.Lock()
	for l.ripe() {
		if l.lastSize > 1 {
			// Callers who were just answered are about to ask again: let them board.
			l.mu.Unlock()
			runtime.Gosched()
			l.mu.Lock()
			if l.inFlight == len(l.batches) {
				break
			}
		}
		b := l.batches[l.inFlight]
		b.worker = w
		l.inFlight++
		l.lastSize = len(b.reqs)
		l.mu.Unlock()

		sent := Uptime()
		l.batcher.send(w.ctx, l.node, b)
		took := Uptime() - sent

		l.mu.Lock()
		l.fastest = min(took, l.fastest+l.fastest/16+time.Microsecond)
		i := slices.Index(l.batches, b)
		if i < 0 { // it timed out, and expire gave this worker's place away
			l.mu.Unlock()
			return
		}
		l.batches = slices.Delete(l.batches, i, i+1)
		l.inFlight--
		l.mu.Unlock()
		close(b.done)
		l.mu.Lock()
	}
	l.serving--
	l.mu.Unlock()
}

// expire releases the callers of batches that are overdue.
func (l *lane[Req, Res]) expire() {
	l.mu.Lock()
	now := Uptime()
	for len(l.batches) > 0 && l.batches[0].deadline <= now {
		b := l.batches[0]
		l.batches = slices.Delete(l.batches, 0, 1)
		if b.worker != nil {
			b.worker.abandon()
			l.inFlight--
			l.serving--
		}
		b.timedOut = true
		close(b.done)
		l.node.suspect(errTimeout)
	}
	if l.watching = len(l.batches) > 0; l.watching {
		l.watchdog.Reset(l.batches[0].deadline - now)
	}
	l.depart()
}
