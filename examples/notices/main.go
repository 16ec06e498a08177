// Command notices tells subscribers on every instance of each shipped order.
// It uses the Redis at REDIS_URL, or an embedded one.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
)

//go:generate go tool rediskitgen

// Notice is what a customer is told.
type Notice struct {
	Order int
	Text  string
}

// Orders is the database. A notice goes out after each call that succeeds.
type Orders interface {
	//redis:publish topic=notices:{user} value=Notice{Order: order, Text: "shipped"}
	Ship(ctx context.Context, user string, order int) error
}

// Feed is where the notices arrive.
//
//redis:store
type Feed interface {
	//redis:subscribe topic=notices:*
	Notices(ctx context.Context) (*pubsub.Subscription[Notice], error)
}

type warehouse struct{}

func (warehouse) Ship(_ context.Context, _ string, order int) error {
	if order == 2 {
		return errors.New("out of stock")
	}
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), "notices")
	if err != nil {
		return err
	}
	defer closeAll() //nolint:errcheck // the program is ending
	orders, ordersErr := NewRedisOrders(kit, warehouse{})
	feed, feedErr := NewRedisFeed(kit)
	if err := errors.Join(ordersErr, feedErr); err != nil {
		return err
	}
	notices, err := feed.Notices(ctx)
	if err != nil {
		return err
	}
	defer notices.Close()

	for i, user := range []string{"ann", "bob", "cy"} {
		if err := orders.Ship(ctx, user, i+1); err != nil {
			fmt.Printf("order %d: %v\n", i+1, err)
		}
	}
	for m, err := range notices.All(ctx) {
		if err != nil {
			return err // after pubsub.ErrGap, a service would reload its state and go on
		}
		fmt.Printf("%s: order %d %s\n", m.Topic, m.Value.Order, m.Value.Text)
		if m.Value.Order == 3 {
			break
		}
	}
	return nil
}
