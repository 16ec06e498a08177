package fallback_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/fallback"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func Example() {
	kit, closeAll, err := embedded.Open("", "shop", rediskit.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()
	recommend, err := fallback.New[[]string](kit, "Recommend", fallback.Config{Preset: true})
	if err != nil {
		log.Fatal(err)
	}
	ctx, trace := rediskit.Trace(context.Background())
	if err := recommend.Set(ctx, []string{"tea", "cups"}); err != nil {
		log.Fatal(err)
	}

	items, err := recommend.Call(ctx, func(context.Context) ([]string, error) {
		return nil, errors.New("connection refused")
	}, fallback.Sources[[]string]{})
	fmt.Println(items, err, trace.Source())
	// Output: [tea cups] <nil> preset
}
