package breaker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
)

// BenchmarkTripSpreads times how long it takes, from the start of the failing
// call that opens the breaker, until three other instances are open.
func BenchmarkTripSpreads(b *testing.B) {
	s, changes := redistest.Real(b), make(chan breaker.Change, 3)
	cfg := breaker.Config{Failures: 1, Open: forever}
	failing := newBreaker(b, s.Kit(), cfg)
	cfg.OnChange = func(c breaker.Change) { changes <- c }
	for range cap(changes) {
		stateOf(b, newBreaker(b, s.Kit(), cfg))
	}
	awaitAll := func() {
		for range cap(changes) {
			redistest.Receive(b, changes)
		}
	}
	var took []time.Duration
	for b.Loop() {
		start := time.Now()
		repeat(b, failing, 1, errBroken)
		awaitAll()
		took = append(took, time.Since(start))
		if err := failing.ForceClosed(b.Context(), "", 0); err != nil {
			b.Fatal(err)
		}
		awaitAll()
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
}
