package idempotent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
)

func Example() {
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()
	charges, err := idempotent.New[string](kit, "Charge", idempotent.Config{Durability: idempotent.Memory})
	if err != nil {
		log.Fatal(err)
	}

	const cents = 499
	for range 2 {
		request := idempotent.Request{ID: "order-17", Args: []any{cents}}
		fmt.Println(charges.Call(context.Background(), request, func(context.Context) (string, error) {
			fmt.Println("charging", cents)
			return "receipt-1", nil
		}))
	}
	// Output:
	// charging 499
	// receipt-1 <nil>
	// receipt-1 <nil>
}
