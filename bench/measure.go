package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// sampleEvery keeps the clock's cost out of the calls that are counted.
const sampleEvery = 16

// timing is one round of one side.
type timing struct {
	side      string
	perSecond float64
	p50, p99  time.Duration
	allocs    float64
	redisCPU  time.Duration
}

// measure returns the median round of each side.
func measure(s *server, r row, goroutines int) ([]timing, error) {
	if goroutines == 1 && !r.inProcess {
		defer s.pin()()
	}
	e := s.newEnv(goroutines)
	defer e.close()
	sides := r.sides(e)
	if *cpuProfile != "" {
		sides = sides[:1]
	}

	all, calls := make([][]timing, len(sides)), make([][]int, len(sides))
	for round := -1; round < *rounds; round++ {
		for i, side := range sides {
			length := *roundTime
			if round < 0 { // to connect and load scripts
				calls[i], length = make([]int, goroutines), length/3
			}
			t, err := timeRound(s, side, calls[i], length)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", r.work, side.name, err)
			}
			if round >= 0 {
				all[i] = append(all[i], t)
			}
		}
	}
	medians := make([]timing, len(sides))
	for i, timings := range all {
		slices.SortFunc(timings, func(a, b timing) int { return cmp.Compare(a.perSecond, b.perSecond) })
		medians[i] = timings[len(timings)/2]
	}
	return medians, nil
}

// timeRound has one worker for each count in calls, which it advances.
func timeRound(s *server, side side, calls []int, length time.Duration) (timing, error) {
	samples, errs := make([][]time.Duration, len(calls)), make([]error, len(calls))
	for worker := range samples {
		samples[worker] = make([]time.Duration, 0, 1<<16/len(calls))
	}
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := s.cpu(), time.Now()

	var workers sync.WaitGroup
	var total atomic.Int64
	for worker := range calls {
		workers.Go(func() {
			// Each worker's context can be cancelled, as each request's can; every side pays for that.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			n, own := calls[worker], samples[worker]
			var err error
			for began := time.Since(start); err == nil && (began < length || len(own) == 0); began = time.Since(start) {
				err = side.call(ctx, worker, n)
				if len(own) < cap(own) {
					own = append(own, time.Since(start)-began)
				}
				for n++; err == nil && n%sampleEvery != 0; n++ {
					err = side.call(ctx, worker, n)
				}
			}
			total.Add(int64(n - calls[worker]))
			calls[worker], samples[worker], errs[worker] = n, own, err
		})
	}
	workers.Wait()

	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	if err := cmp.Or(errs...); err != nil {
		return timing{}, err
	}
	latencies := slices.Sorted(slices.Values(slices.Concat(samples...)))
	n := float64(total.Load())
	return timing{
		side:      side.name,
		perSecond: n / elapsed.Seconds(),
		p50:       latencies[len(latencies)/2],
		p99:       latencies[len(latencies)*99/100],
		allocs:    float64(after.Mallocs-before.Mallocs) / n,
		redisCPU:  time.Duration(float64(s.cpu()-cpu) / n),
	}, nil
}
