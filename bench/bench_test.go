package main

import (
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
			got, err := measure(server, r, r.goroutines()[0])
			if err != nil || got.ours.side == got.peer.side {
				t.Errorf("%q was timed against %q: %v", got.ours.side, got.peer.side, err)
			}
		})
	}
}
