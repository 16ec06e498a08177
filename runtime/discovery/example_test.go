package discovery_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func Example() {
	ctx := context.Background()
	kit, closeKit, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer closeKit() //nolint:errcheck // an example

	// In the server. Closing the Kit takes it off the list.
	_, _ = discovery.Register(ctx, kit, discovery.Instance{Service: "users", Addr: "127.0.0.1:8080"})

	// In a client.
	pool, _ := discovery.NewPool(kit, "users", func(i discovery.Instance) (string, error) { return "http://" + i.Addr, nil })
	conn, err := pool.Next(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Release()
	fmt.Println(conn.Client)
	// Output: http://127.0.0.1:8080
}
