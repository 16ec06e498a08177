package rediskit_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func ExampleNew() {
	ctx := context.Background()
	server, err := embedded.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	rdb := server.Client() // any redis.UniversalClient
	defer rdb.Close()

	kit, err := rediskit.New(rdb, "shop", rediskit.WithTimeout(5*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kit.EvictTags(ctx, "org:7"))
	fmt.Println(kit.Close(ctx))
	// Output:
	// <nil>
	// <nil>
}
