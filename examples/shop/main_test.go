package main

import (
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

func Example() {
	main()
	// Output:
	// Get: miss, kettle at 2500 cents
	// Get: hit, kettle at 2500 cents
	// SetPrice: evicted Get(1)
	// Get: miss, kettle at 1900 cents
	// Review: accepted
	// Review: accepted
	// Review: refused, over 2 a minute
	// Charge: the bank is unreachable
	// Charge: the bank is unreachable
	// Charge: the bank is unreachable
	// Charge: refused, the breaker is open
	// Charge: paid, the breaker has closed
}

func TestRunsOnARealServer(t *testing.T) {
	server := redistest.Real(t)
	if err := run(t.Context(), "redis://"+server.Addr); err != nil {
		t.Fatal(err)
	}
	if keys := server.Client().Keys(t.Context(), "shop-*Catalog.Get:1").Val(); len(keys) == 0 {
		t.Error("nothing was cached on the server")
	}
}
