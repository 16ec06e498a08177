package bloom_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/bloom"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestReadsAndAddsDuringARebuild(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		other := built(t, server.Kit(), 100)
		resized := filter(t, server.Kit(), bloom.Config{N: 300_000, FP: 1e-4})
		must(t, resized.Rebuild(t.Context(), func(yield func(int, error) bool) {
			yield(1, nil)
			expectAbsent(t, other, 2, false)
			expectAbsent(t, other, 500, true)
			must(t, write(t.Context(), other, []int{200}, succeed))
			yield(3, nil)
		}))
		for k, absent := range map[int]bool{1: false, 3: false, 200: false, 4: true} {
			expectAbsent(t, other, k, absent)
		}
	})
}

func TestAFailedRebuildLeavesTheOldFilter(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		f, broken := built(t, server.Kit(), 100), errors.New("connection reset")
		if err := f.Rebuild(t.Context(), func(yield func(int, error) bool) { _ = yield(1, nil) && yield(0, broken) }); !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
		if err := f.Rebuild(t.Context(), func(func(int, error) bool) { server.Client().Del(t.Context(), prefix+"arrivals") }); err == nil {
			t.Error("a rebuild that lost its adds succeeded")
		}
		expectAbsent(t, f, 99, false)
		expectAbsent(t, f, 100, true)
		must(t, f.Rebuild(t.Context(), below(1)))
		expectAbsent(t, f, 99, true)
	})
}

func TestRebuildsTakeTurns(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	first, second := filter(t, server.Kit(), roomy), filter(t, server.Kit(), roomy)
	must(t, first.Rebuild(t.Context(), func(func(int, error) bool) {
		ctx, cancel := context.WithTimeout(t.Context(), short)
		defer cancel()
		if err := second.Rebuild(ctx, below(1)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}))
}

func TestNoCommittedRowIsEverAbsent(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	var rows, blocked atomic.Int64 // the table holds the keys below rows
	var running sync.WaitGroup
	deadline := time.Now().Add(2 * time.Second)
	repeat := func(step func(*bloom.Filter[int]) error) {
		f := filter(t, server.Kit(), bloom.Config{N: 1_000_000, FP: 0.01})
		running.Go(func() {
			for time.Now().Before(deadline) || blocked.Load() == 0 && !t.Failed() {
				if err := step(f); err != nil {
					t.Error(err)
				}
			}
		})
	}
	repeat(func(f *bloom.Filter[int]) error { return f.Rebuild(t.Context(), below(int(rows.Load()))) })
	for range 2 {
		repeat(func(f *bloom.Filter[int]) error {
			return writeUnknown(t.Context(), f, func(context.Context) ([]int, error) {
				defer time.Sleep(rand.N(2 * time.Millisecond))
				return []int{int(rows.Add(1) - 1)}, nil
			})
		})
		repeat(func(f *bloom.Filter[int]) error {
			if n := int(rows.Load()); n > 0 && (f.Absent(t.Context(), n-1) || f.Absent(t.Context(), rand.N(n))) {
				return errors.New("a committed row was absent")
			}
			if f.Absent(t.Context(), -1) {
				blocked.Add(1)
			}
			return nil
		})
	}
	running.Wait()
}

func TestARebuildWhoseWorkRedisLosesCanBeToldFromOtherFailures(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		f := built(t, server.Kit(), 1)
		err := f.Rebuild(t.Context(), func(func(int, error) bool) { server.Client().FlushAll(t.Context()) })
		if !errors.Is(err, rediskit.ErrUnavailable) {
			t.Errorf("Rebuild = %v", err)
		}
		expectAbsent(t, f, 0, false)
	})
}
