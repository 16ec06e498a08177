package ratelimit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
)

func Example() {
	kit, closeKit, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeKit() }()

	logins, err := ratelimit.New(kit, "login", ratelimit.Config{
		Rate:      ratelimit.Rate{Count: 2, Per: time.Hour},
		Algorithm: ratelimit.Log,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, user := range []string{"ann", "ann", "ann", "bob"} {
		err := logins.Take(context.Background(), user)
		if refusal, ok := errors.AsType[*ratelimit.Error](err); ok {
			fmt.Println(user, "may retry in", refusal.RetryAfter.Round(time.Hour))
		} else {
			fmt.Println(user, "is admitted")
		}
	}
	// Output:
	// ann is admitted
	// ann is admitted
	// ann may retry in 1h0m0s
	// bob is admitted
}
