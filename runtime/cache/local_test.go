package cache_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestTheLocalTierFollowsWrites(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, _ *source, a, b *instance) {
		a.await(rediskit.SourceLocal, 1, 1)
		b.await(rediskit.SourceLocal, 1, 1)
		b.await(rediskit.SourceLocal, 2, 1)
		a.set(1, 2)
		a.expect(1, 2)
		time.Sleep(time.Second)
		b.expect(1, 2)
		b.await(rediskit.SourceLocal, 1, 2)
	}, withLocal)
}

func TestASilentSubscriptionLeavesTheLocalTierAtMostASecondBehind(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		src, proxy := newSource(), server.Proxy()
		writer := newInstance(t, server.Kit(), src)
		reader := newInstance(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr), rediskit.WithTimeout(2*time.Second)), src, withLocal)
		for id := 1; id <= 3; id++ {
			reader.await(rediskit.SourceLocal, id, 1)
		}
		proxy.MuteSubscriptions(true)
		reader.set(3, 2)
		reader.expect(3, 2) // its own write needs no message
		writer.set(1, 2)
		writer.set(2, 2)
		time.Sleep(time.Second)
		reader.expect(1, 2)

		// Row 2 was not read meanwhile, so only a flush can remove it.
		proxy.Cut()
		proxy.MuteSubscriptions(false)
		reader.await(rediskit.SourceLocal, 1, 2)
		reader.expect(2, 2)
	})
}

func TestAValueReadBeforeAWriteIsNotKeptLocally(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, _ *instance) {
		a.await(rediskit.SourceLocal, 2, 1)
		paused, resume := src.pauseNextLoad(t)
		first := background(t, func() { a.expect(1, 1) })
		redistest.Receive(t, paused)
		a.set(1, 2)
		resume()
		first()
		a.expect(1, 2)
	}, withLocal)
}

func TestALocalEntryNeverOutlivesTheEntry(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	brief := func(_ *spec, c *cache.Config) { c.TTL = 1500 * time.Millisecond }
	a, b := newInstance(t, server.Kit(), src, brief), newInstance(t, server.Kit(), src, brief, withLocal)
	a.expect(1, 1)
	time.Sleep(500 * time.Millisecond)
	b.await(rediskit.SourceLocal, 1, 1)
	src.set(1, 2)
	client := server.Client()
	redistest.Eventually(t, "the entry expires", func() bool { return client.Exists(t.Context(), "test:Get:1").Val() == 0 })
	b.expect(1, 2)
}

func blobCache(t *testing.T, size int64) *cache.Method[int, string] {
	config := cache.DefaultConfig()
	config.Local, config.LocalSize = time.Hour, size
	blobs, err := cache.NewComparable(redistest.Real(t).Kit(), cache.Spec[int, string]{Keys: cache.Keys[int]{Name: "Blob", Key: appendID}, Codec: codec.String()}, config)
	must(t, err)
	return blobs
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Not parallel, since it measures the heap.
func TestTheLocalTierStaysWithinItsSize(t *testing.T) {
	const size = 2 << 20
	for _, length := range []int{200, 4100} {
		blobs := blobCache(t, size)
		batch := cache.Batch[int, string, int, string]{Key: cache.Same[int], Wrap: cache.Same[string], Unwrap: cache.Same[string]}
		load := func(first int) {
			ids := make([]int, 200)
			for i := range ids {
				ids[i] = first + i
			}
			_, err := cache.GetMany(t.Context(), blobs, batch, ids, func(_ context.Context, ids []int) (map[int]string, error) {
				loaded := map[int]string{}
				for _, id := range ids {
					loaded[id] = strings.Repeat("x", length)
				}
				return loaded, nil
			})
			must(t, err)
		}
		_, _ = blobs.Get(t.Context(), -1, func(context.Context, int) (string, error) { return "", nil })
		before := heap()
		for first := 0; first*(length+300) < 10*size; first += 200 {
			load(first)
		}
		if grown := heap() - before; grown > size || grown < size/2 {
			t.Errorf("values of %d bytes: the heap grew by %d; the tier's size is %d", length, grown, size)
		}
		runtime.KeepAlive(blobs)
	}
}

// Not parallel, since it counts allocations.
func TestALocalHitAllocatesNothingOfItsOwn(t *testing.T) {
	blobs, ctx := blobCache(t, 1<<20), context.Background()
	get := func() { _, _ = blobs.Get(ctx, 1, func(context.Context, int) (string, error) { return "x", nil }) }
	redistest.Eventually(t, "a hit makes no allocation", func() bool { return testing.AllocsPerRun(1000, get) == 0 })
}
