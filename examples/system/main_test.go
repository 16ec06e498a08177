package main

import (
	"fmt"
	"os"
	"testing"
)

// TestMain lets the test's binary stand in for the program when the fleet starts an instance.
func TestMain(m *testing.M) {
	if os.Getenv(instanceVar) != "" {
		main()
		return
	}
	m.Run()
}

func Example() {
	fmt.Println(run(""))
	// Output:
	// started gateway
	// started orders
	// started catalog-1
	// started catalog-2
	// pages come from [catalog-1 catalog-2] and show a stock of 10
	// ordering 1: Unauthorized
	// signed in at the gateway as ada
	// ordering 2: OK
	// ordering 99: Conflict
	// ordering 1: OK
	// ordering 1: Too Many Requests
	// notice: ada ordered 2
	// notice: ada ordered 1
	// orders in the read model: [{2 ada kettle 1 1} {1 ada kettle 2 1}]
	// pages come from [catalog-1 catalog-2] and show a stock of 7
	// killed catalog-1
	// pages come from [catalog-2] and show a stock of 7
	// killed catalog-2
	// the breaker is open
	// pages come from [fallback] and show a stock of 0
	// orders in the read model: [{2 ada kettle 1 1} {1 ada kettle 2 1}]
	// started catalog-3
	// pages come from [catalog-3] and show a stock of 7
	// the breaker is closed
	// <nil>
}
