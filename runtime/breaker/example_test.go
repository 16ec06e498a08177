package breaker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func Example() {
	kit, closeAll, err := embedded.Open("", "shop", rediskit.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()
	bank, err := breaker.New(kit, "bank", breaker.Config{Failures: 2, Open: time.Minute})
	if err != nil {
		log.Fatal(err)
	}

	for range 3 {
		_, err := breaker.Call(context.Background(), bank, "", func(context.Context) (int, error) {
			return 0, errors.New("connection refused")
		})
		fmt.Println("refused by the breaker:", errors.Is(err, breaker.ErrOpen))
	}
	// Output:
	// refused by the breaker: false
	// refused by the breaker: false
	// refused by the breaker: true
}
