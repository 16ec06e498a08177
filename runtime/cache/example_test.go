package cache_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/key"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer closeAll() //nolint:errcheck // nothing is queued

	keys := cache.Keys[int]{Name: "name", Key: func(b []byte, id int) []byte { return key.Int(append(b, "name:"...), id) }}
	names, err := cache.New(kit, cache.Spec[int, string]{Keys: keys, Codec: codec.String()}, cache.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	rename, err := cache.NewWriter(kit, "rename", cache.WriteConfig{})
	if err != nil {
		log.Fatal(err)
	}

	table := map[int]string{7: "kettle"}
	load := func(_ context.Context, id int) (string, error) {
		fmt.Println("loading", id)
		return table[id], nil
	}
	fmt.Println(names.Get(ctx, 7, load))
	fmt.Println(names.Get(ctx, 7, load))

	_, err = cache.Write(ctx, rename,
		func(t *cache.Targets, _ *struct{}) { keys.Evict(t, 7) },
		func(context.Context) (struct{}, error) { table[7] = "teapot"; return struct{}{}, nil })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(names.Get(ctx, 7, load))
	// Output:
	// loading 7
	// kettle <nil>
	// kettle <nil>
	// loading 7
	// teapot <nil>
}
