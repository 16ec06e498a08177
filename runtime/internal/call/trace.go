package call

import "sync/atomic"

// Source says where a result came from.
type Source uint32

// The sources; rediskit documents them.
const (
	Unknown Source = iota
	Inner
	Local
	Redis
	Stale
	Preset
	Func
	Stored
)

// String returns the source in lower case, such as "redis".
func (s Source) String() string {
	names := [...]string{"unknown", "inner", "local", "redis", "stale", "preset", "func", "stored"}
	if int(s) >= len(names) {
		s = Unknown
	}
	return names[s]
}

// Trace records the source of the latest result.
type Trace struct {
	source atomic.Uint32
	queued atomic.Bool
}

// Source returns where the result of the latest call came from.
func (t *Trace) Source() Source { return Source(t.source.Load()) }

// Record notes the source of the call's result. Call it last, since the inner
// method may make traced calls of its own.
func (i *Info) Record(source Source) {
	if i.Trace == nil {
		return
	}
	if i.Trace.queued.Swap(false) && source == Inner {
		source = Redis
	}
	i.Trace.source.Store(uint32(source))
}

// NoteQueued says that the load under way was answered by a write-behind queue,
// which the cache above it takes for the inner method.
func (i *Info) NoteQueued() {
	if i.Trace != nil {
		i.Trace.queued.Store(true)
	}
}
