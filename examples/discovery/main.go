// Command discovery shows a client that follows instances as they come and go.
// It runs on an embedded Redis, or on the one at REDIS_URL.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func main() {
	if err := run(context.Background(), os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, redisURL string) (err error) {
	kit, closeKit, err := embedded.Open(redisURL, "shop")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeKit()) }()

	closed := make(chan string, 2)
	greeter, err := NewRedisGreeter(kit, func(instance discovery.Instance) (Greeter, error) {
		return &greeterClient{instance: instance, closed: closed}, nil
	})
	if err != nil {
		return err
	}
	tally(ctx, greeter, "at first")

	small, large := serve("small"), serve("large")
	defer small.Close()
	defer large.Close()
	first, err := discovery.Register(ctx, kit, discovery.Instance{Service: "greeter", ID: "small", Addr: small.URL})
	if err != nil {
		return err
	}
	tally(ctx, greeter, "small joined")

	if _, err := discovery.Register(ctx, kit, discovery.Instance{Service: "greeter", ID: "large", Addr: large.URL, Weight: 3}); err != nil {
		return err
	}
	if err := awaitAnswerFrom(ctx, greeter, "large"); err != nil {
		return err
	}
	tally(ctx, greeter, "large joined with weight 3")

	if err := first.Close(ctx); err != nil {
		return err
	}
	fmt.Println("closed the connection to", <-closed)
	tally(ctx, greeter, "small left")
	return nil
}

// tally prints who answers eight calls.
func tally(ctx context.Context, greeter Greeter, when string) {
	answers := map[string]int{}
	for range 8 {
		name, err := greeter.Who(ctx)
		if err != nil {
			fmt.Printf("%s: %v\n", when, err)
			return
		}
		answers[name]++
	}
	fmt.Printf("%s: %v\n", when, answers)
}

// awaitAnswerFrom bridges the few milliseconds that news of an instance takes to reach a client.
func awaitAnswerFrom(ctx context.Context, greeter Greeter, want string) error {
	for ; ; time.Sleep(time.Millisecond) {
		if name, err := greeter.Who(ctx); err != nil || name == want {
			return err
		}
	}
}
