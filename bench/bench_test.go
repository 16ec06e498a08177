package main

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// Every side checks its own results, so a brief run shows that each still does its work.
func TestEveryRowRuns(t *testing.T) {
	redistest.Require(t, "redis-server")
	*rounds, *roundTime = 1, 30*time.Millisecond
	server, err := startServer()
	if err != nil {
		t.Fatal(err)
	}
	defer server.stop()
	for _, r := range rows {
		t.Run(r.work, func(t *testing.T) {
			timings, err := measure(server, r, slices.Min(slices.Collect(maps.Keys(r.targets))))
			if err != nil || len(timings) < 2 {
				t.Errorf("%d sides were timed: %v", len(timings), err)
			}
		})
	}
}
