package hub

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// minInFlight lets Redis work on one trip while the client works on another.
	minInFlight = 2
	// A distant server gets one more for each flightSpacing of its round trip, so
	// that a request seldom waits for another's. maxInFlight leaves room in a default pool.
	flightSpacing = 100 * time.Microsecond
	maxInFlight   = 10

	// fewCallers are served faster by one trip than by two, if the server is very near.
	fewCallers = 12
	// manyRequests are worth a trip however few callers made them.
	manyRequests = 32
	// checksPerTimeout bounds how long a trip is held back behind one that is stuck.
	// More would slow every call: the kernel pays for each wait that a near timer bounds.
	checksPerTimeout = 3
)

// lane queues the trips to one node, so that a slow node holds up no other.
type lane struct {
	node *Node

	mu       sync.Mutex
	trips    []*trip // unfinished, oldest first; those in flight lead
	inFlight int
	serving  int           // workers that have or are about to take a trip
	yielding int           // those of them that are letting callers board
	crowd    float64       // the most callers that lately waited at once
	fastest  time.Duration // of the recent round trips
	// One timer watches all trips, since setting one per trip shows in a lone call's time.
	watchdog *time.Timer
	watching bool
}

// boarding returns the trip that takes requests, or nil.
func (l *lane) boarding() *trip {
	if n := len(l.trips); n > l.inFlight && !l.trips[n-1].full() {
		return l.trips[n-1]
	}
	return nil
}

// open queues an empty trip.
func (l *lane) open(t *trip) *trip {
	timeout := l.node.hub.timeout
	t.batches, t.deadline, t.done = t.oneBatch[:0], Uptime()+timeout, make(chan struct{})
	l.trips = append(l.trips, t)
	switch {
	case l.watchdog == nil:
		l.watchdog = time.AfterFunc(timeout/checksPerTimeout, l.check)
	case !l.watching:
		l.watchdog.Reset(timeout / checksPerTimeout)
	}
	l.watching = true
	return t
}

// flights returns how many trips may be in flight at once.
func (l *lane) flights() int {
	if l.fastest >= flightSpacing && l.crowd <= fewCallers { // the time goes on the wire, so waiting would gain nothing
		return maxInFlight
	}
	return min(max(minInFlight, int(l.fastest/flightSpacing)), maxInFlight)
}

// loaded reports whether the next trip has its share of the callers. Two halves
// that take turns keep both the client and Redis busy, with the fewest system calls.
func (l *lane) loaded() bool {
	t, share := l.trips[l.inFlight], l.crowd/2
	switch everyone := l.crowd - 0.5; {
	case l.fastest >= flightSpacing:
	case l.node.hub.Sharded(): // the client has other nodes' replies to work on
		share = everyone
	default:
		share = max(share, min(everyone, fewCallers))
	}
	return float64(t.callers) >= share || t.requests-t.callers >= manyRequests || t.overdue || t.full()
}

// ripe reports whether a trip waits and may go now.
func (l *lane) ripe() bool {
	if l.inFlight == len(l.trips) || l.inFlight >= l.flights() {
		return false
	}
	return l.inFlight == 0 || l.flights() > minInFlight || l.loaded()
}

// enter counts the caller who has just boarded, and then is depart.
func (l *lane) enter() {
	l.trips[len(l.trips)-1].callers++
	l.depart()
}

// depart releases the lock, and calls a worker if a trip is ripe and none is on its way to it.
func (l *lane) depart() {
	coming := l.serving - l.inFlight
	call := coming == l.yielding && l.ripe() && (coming == 0 || l.loaded())
	if call {
		l.serving++
	}
	l.mu.Unlock()
	if call {
		l.node.hub.workers.start(l)
	}
}

// serve sends trips until none is ripe.
func (l *lane) serve(w *worker) {
	l.mu.Lock()
	for l.ripe() {
		if !l.loaded() {
			// Callers who were just answered are about to ask again: let them board.
			l.yielding++
			l.mu.Unlock()
			runtime.Gosched()
			l.mu.Lock()
			if l.yielding--; !l.ripe() {
				break
			}
		}
		t := l.take(w)
		l.depart() // another trip may be waiting

		sent := Uptime()
		t.send(w, l.node)
		took := Uptime() - sent

		l.mu.Lock()
		l.fastest = min(took, l.fastest+l.fastest/16+time.Microsecond)
		i := slices.Index(l.trips, t)
		if i < 0 { // it timed out, and check gave this worker's place away
			l.mu.Unlock()
			return
		}
		l.trips = slices.Delete(l.trips, i, i+1)
		l.inFlight--
		l.mu.Unlock()
		close(t.done)
		l.mu.Lock()
	}
	l.serving--
	l.mu.Unlock()
}

// take gives the next trip to w.
func (l *lane) take(w *worker) *trip {
	waiting := 0
	for _, t := range l.trips {
		waiting += t.callers
	}
	l.crowd = max(float64(waiting), l.crowd*31/32)
	t := l.trips[l.inFlight]
	t.worker = w
	l.inFlight++
	return t
}

// check releases the callers of trips that have timed out, and stops holding the next one back.
func (l *lane) check() {
	l.mu.Lock()
	now := Uptime()
	for len(l.trips) > 0 && l.trips[0].deadline <= now {
		t := l.trips[0]
		l.trips = slices.Delete(l.trips, 0, 1)
		if t.worker != nil {
			t.worker.abandon()
			l.inFlight--
			l.serving--
		}
		t.timedOut = true
		close(t.done)
		l.node.suspect(errTimeout)
	}
	if l.inFlight < len(l.trips) {
		l.trips[l.inFlight].overdue = true
	}
	if l.watching = len(l.trips) > 0; l.watching {
		l.watchdog.Reset(min(l.trips[0].deadline-now, l.node.hub.timeout/checksPerTimeout))
	}
	l.depart()
}
