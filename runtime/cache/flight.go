package cache

import (
	"context"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// outcome is what one load leaves for the callers who waited for it.
type outcome struct {
	record
	// err is a failure of the source, which they share.
	err error
	// ofBatch says that err failed a whole batch, and so tells nothing of any one key.
	ofBatch bool
	state   outcomeState
}

type outcomeState uint8

const (
	// abandoned: the loader was cancelled, refused or panicked, so another must try.
	abandoned outcomeState = iota
	// shareable: record or err is the result.
	shareable
	// uncopyable: the value cannot be encoded, so each caller needs a load of its own.
	uncopyable
)

// flight is the wait for one lease to end. If this instance holds the lease it
// ends with an outcome; if not, one caller polls Redis for all who wait.
type flight struct {
	lease string
	done  chan struct{}
	// claimed is when this instance took the lease.
	claimed fence.Moment
	// granted is an Uptime no earlier than that, so that an expiry counted from it errs on the early side.
	granted time.Duration
	// began is an Uptime no later than the start of the load.
	began time.Duration
	// floor is the stamp of the floors at the claim, or zero if a write is known to have overlapped the load.
	floor   uint64
	outcome outcome
	// deserted says that the caller who polled has left, and the lease may still stand.
	deserted bool
}

// flights holds the flights under way, by the id of their lease.
type flights struct {
	mu      sync.Mutex
	byLease map[string]*flight
}

// join returns the lease's flight, and whether the caller started it and must land it.
func (fs *flights) join(lease string) (f *flight, started bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f = fs.byLease[lease]; f != nil {
		return f, false
	}
	if fs.byLease == nil {
		fs.byLease = map[string]*flight{}
	}
	f = &flight{lease: lease, done: make(chan struct{})}
	fs.byLease[lease] = f
	return f, true
}

// seal lets no more callers join the flight.
func (fs *flights) seal(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byLease[f.lease] == f {
		delete(fs.byLease, f.lease)
	}
}

func (fs *flights) land(f *flight) {
	fs.seal(f)
	close(f.done)
}

// await returns the flight of a lease once it has landed, or nil if ctx ends first.
// stands reads Redis to see whether another instance's lease is still there.
func (fs *flights) await(ctx context.Context, lease string, stands func() bool) *flight {
	f, started := fs.join(lease)
	if started {
		const longestPause = 25 * time.Millisecond
		for pause := time.Millisecond; hub.Sleep(ctx, pause) && stands(); {
			pause = min(pause+pause/2, longestPause)
		}
		f.deserted = ctx.Err() != nil
		fs.land(f)
	}
	select {
	case <-f.done:
		return f
	case <-ctx.Done():
		return nil
	}
}
