package capturetest

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// FlatMemory checks that neither a large snapshot nor a large transaction is held in memory.
// It measures the whole process, so its caller must not be parallel.
func FlatMemory(t *testing.T, server *Server, newSource NewSource) {
	rows := 40_000
	if redistest.Long() {
		rows = 1_000_000
	}
	const limit = 10 << 20 // less than the smaller run's changes would take
	f := NewFixture(t, server, newSource)
	f.Do(f.insertMany(10, rows))
	for _, phase := range []struct {
		name string
		run  func()
	}{
		{"snapshot", func() { f.Start()() }},
		{"transaction", func() {
			f.Start()
			f.awaitStatus(1, "last")
		}},
	} {
		began := time.Now()
		growth := peakGrowth(phase.run)
		t.Logf("a %s of %d rows took %v, and the live heap grew by at most %.1f MiB", phase.name, rows, time.Since(began).Round(time.Millisecond), float64(growth)/(1<<20))
		if growth > limit {
			t.Errorf("the limit is %d MiB", limit>>20)
		}
		if phase.name == "snapshot" {
			f.Do("BEGIN; UPDATE @ SET user_id = user_id + 1; UPDATE @ SET status = 'last' WHERE id = 1; COMMIT")
		}
	}
	if last, err := f.Orders.Get(t.Context(), int64(rows+9)); err != nil || last.UserID != int64((rows-1)%users+1) {
		t.Errorf("the last row is %+v, %v", last, err)
	}
	f.MustHaveRebuilt(0)
}

func (f *Fixture) awaitStatus(id int64, status string) {
	Await(f.T, func() string {
		if o, err := f.Orders.Get(f.T.Context(), id); o.Status != status {
			return fmt.Sprintf("row %d is %+v, %v", id, o, err)
		}
		return ""
	})
}

// peakGrowth returns how far the heap that survives a collection rises during run.
func peakGrowth(run func()) (growth int64) {
	live := func() int64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	before := live()
	ctx, cancel := context.WithCancel(context.Background())
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			growth = max(growth, live()-before)
		}
	})
	defer sampling.Wait()
	defer cancel()
	run()
	return
}

// Lag is the body of a benchmark. It reports the time from a commit's return until Get gives the row.
func Lag(b *testing.B, server *Server, newSource NewSource) {
	server.Exec(b, "CREATE TABLE lag_orders ("+OrderColumns+")", "INSERT INTO lag_orders VALUES (1, 1, 'new', NULL, 0)")
	source, err := newSource(server.URL)
	check(b, err)
	orders := OpenOrders(b, redistest.Real(b).Kit(), "lag_orders", true)
	Start(b, orders, readmodel.Capture[Order]{Source: source})
	var lags []time.Duration
	for version := int64(1); b.Loop(); version++ {
		server.Exec(b, fmt.Sprint("UPDATE lag_orders SET version = ", version))
		committed := time.Now()
		for o := (Order{}); o.Version != version; {
			o, err = orders.Get(b.Context(), 1)
			check(b, err)
		}
		lags = append(lags, time.Since(committed))
	}
	slices.Sort(lags)
	b.ReportMetric(float64(lags[len(lags)/2].Microseconds()), "median-lag-µs")
	b.ReportMetric(float64(lags[len(lags)*99/100].Microseconds()), "p99-lag-µs")
}
