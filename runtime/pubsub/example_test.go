package pubsub_test

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, _ := embedded.Open("", "shop")
	defer closeAll() //nolint:errcheck // the program is ending

	prices, _ := pubsub.New[float64](kit, "prices", pubsub.Config{})
	all, _ := prices.Subscribe(ctx, wire.Key("price:*"))
	defer all.Close()

	fmt.Println(prices.Publish(ctx, wire.Key("price:%s", wire.String("green tea")), 4.5).Err())
	fmt.Println(all.Next(ctx))
	// Output:
	// <nil>
	// {price:green tea 4.5} <nil>
}
