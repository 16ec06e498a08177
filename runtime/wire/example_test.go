package wire_test

import (
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/wire"
)

func ExampleOptional() {
	for _, answer := range []any{"250", nil} {
		fmt.Println(wire.Optional(wire.NewReply("Balance", answer, nil), wire.AsInt[int64]))
	}
	// Output:
	// 250 true <nil>
	// 0 false <nil>
}
