package bloom_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/bloom"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/key"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()

	names, err := bloom.New(kit, "names", bloom.Config{N: 1000, FP: 0.01}, key.String[string])
	if err != nil {
		log.Fatal(err)
	}
	err = names.Rebuild(ctx, func(yield func(string, error) bool) { yield("ada", nil) })
	if err != nil {
		log.Fatal(err)
	}
	_, err = bloom.Write(ctx, names, []string{"grace"}, func(context.Context) (id int64, err error) { return 2, nil /* INSERT */ })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(names.Absent(ctx, "ada"), names.Absent(ctx, "grace"), names.Absent(ctx, "nobody"))
	// Output: false false true
}
