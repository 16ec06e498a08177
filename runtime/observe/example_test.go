package observe_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
)

type printer struct{}

func (printer) Begin(ctx context.Context, op *observe.Operation) (context.Context, observe.End) {
	return ctx, func(outcome observe.Outcome, _ time.Duration) { fmt.Println(op.Layer, op.Name, outcome) }
}

func (printer) Event(observe.Event) {}

func Example() {
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()
	logins, err := ratelimit.New(kit, "login", ratelimit.Config{Rate: ratelimit.Rate{Count: 1, Per: time.Hour}})
	if err != nil {
		log.Fatal(err)
	}

	stop := kit.Observe(printer{})
	defer stop()
	for range 2 {
		_ = logins.Take(context.Background(), "ada")
	}
	// Output:
	// ratelimit login ok
	// ratelimit login refused
}
