package key_test

import (
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/key"
)

// Parts are escaped, so different arguments never make one key.
func ExampleString() {
	of := func(org, name string) []byte { return key.String(append(key.String(nil, org), ':'), name) }
	fmt.Printf("%s %s\n", of("a:b", "c"), of("a", "b:c"))
	// Output: a%3Ab:c a:b%3Ac
}
