package writebehind_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()

	type line struct{ Text string }
	insert := func(_ context.Context, l line) error { fmt.Println("INSERT", l.Text); return nil }
	queue, err := writebehind.Open(kit, "audit")
	if err != nil {
		log.Fatal(err)
	}
	audit, err := writebehind.NewMethod(queue, "Log", writebehind.Config{Durability: writebehind.Memory}, writebehind.Handler[line]{Apply: insert})
	if err != nil {
		log.Fatal(err)
	}
	audit.Start()

	for _, text := range []string{"signed in", "signed out"} {
		if err := audit.Add(ctx, "ada", line{text}, insert); err != nil {
			log.Fatal(err)
		}
	}
	if err := queue.Flush(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// INSERT signed in
	// INSERT signed out
}
