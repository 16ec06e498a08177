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

// sampleEvery keeps the clock's cost out of the calls that are counted. It is
// prime, or a row whose every 20th call is a write would never have one sampled.
const sampleEvery = 17

// timing is one round of one side.
type timing struct {
	side      string
	perSecond float64
	p50, p99  time.Duration
	allocs    float64
	redisCPU  time.Duration
}

// result is a row at one number of goroutines.
type result struct {
	row
	goroutines int
	// ours and the best peer's median rounds.
	ours, peer timing
	// ratio is the median of the rounds' ratios, which a drift in the machine's speed leaves alone.
	ratio float64
}

func (r result) missed() bool { return r.ratio < r.targets[r.goroutines] }

func measure(s *server, r row, goroutines int) (result, error) {
	if goroutines == 1 && !r.inProcess {
		defer s.pin()()
	}
	most := goroutines * max(r.crowd, 1)
	e := s.newEnv(most)
	defer e.close()
	sides := r.sides(e)
	if *cpuProfile != "" {
		sides = sides[:1]
	}

	all, calls := make([][]timing, len(sides)), make([][]int, len(sides))
	for round := -1; round < *rounds; round++ {
		for i, side := range sides {
			if round < 0 { // to connect and load scripts
				if calls[i] = make([]int, most); i > 0 {
					calls[i] = calls[i][:goroutines]
				}
			}
			t, err := timeRound(e, side, calls[i], *roundTime*time.Duration(max(r.stretch, 1)))
			if err != nil {
				return result{}, fmt.Errorf("%s: %s: %w", r.work, side.name, err)
			}
			if round >= 0 {
				all[i] = append(all[i], t)
			}
		}
	}
	ours, peers := all[0], all[min(1, len(all)-1):]
	best := slices.MaxFunc(peers, func(a, b []timing) int { return bySpeed(median(a, bySpeed), median(b, bySpeed)) })
	ratios := make([]float64, len(ours))
	for i := range ratios {
		ratios[i] = ours[i].perSecond / best[i].perSecond
	}
	return result{r, goroutines, median(ours, bySpeed), median(best, bySpeed), median(ratios, cmp.Compare)}, nil
}

func bySpeed(a, b timing) int { return cmp.Compare(a.perSecond, b.perSecond) }

func median[T any](values []T, compare func(a, b T) int) T {
	return slices.SortedFunc(slices.Values(values), compare)[len(values)/2]
}

// timeRound has one worker for each count in calls, which it advances.
func timeRound(e *env, side side, calls []int, length time.Duration) (timing, error) {
	samples, errs := make([][]time.Duration, len(calls)), make([]error, len(calls))
	for worker := range samples {
		samples[worker] = make([]time.Duration, 0, 1<<16/len(calls))
	}
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := e.server.cpu(), time.Now()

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
	if e.drain != nil {
		e.drain()
	}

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
		redisCPU:  time.Duration(float64(e.server.cpu()-cpu) / n),
	}, nil
}
