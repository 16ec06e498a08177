package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Each read outside a transaction would, if it were cached, hide the commit from the next.
func Example() {
	fmt.Println(run(context.Background(), "", rediskit.WithTimeout(time.Minute)))
	// Output:
	// cups before: 0 <nil>
	// cups inside: 5 <nil>
	// cups outside: 0 <nil>
	// cups after the rollback: 0 <nil>
	// pots before: 0 <nil>
	// pots outside: 0 <nil>
	// pots after the commit: 6 <nil>
	// lids before: 0 <nil>
	// lids outside: 0 <nil>
	// lids after the commit: 7 <nil>
	// <nil>
}
