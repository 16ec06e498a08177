package cache

import "github.com/maypok86/otter/v2"

// boundedMap is a map that drops its least useful entries to stay within a
// number of bytes. It is an interface so that otter's generic code is compiled
// only here, and not in every package that has a Method.
type boundedMap[K comparable, V any] interface {
	GetIfPresent(key K) (V, bool)
	Set(key K, value V) (V, bool)
}

func newBoundedMap[K comparable, V any](bytes int64, weigh func(K, V) uint32) boundedMap[K, V] {
	return otter.Must(&otter.Options[K, V]{
		MaximumWeight: uint64(bytes),
		Weigher:       weigh,
		// With upkeep on the caller's goroutine the bound is tight, and nothing runs after Close.
		Executor: func(upkeep func()) { upkeep() },
	})
}
