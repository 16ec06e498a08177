package unique_test

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/unique"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, _ := embedded.Open("", "shop")
	defer closeAll() //nolint:errcheck // the program is ending

	visitors, _ := unique.New(kit, "visitors", unique.Config{Per: unique.Day})
	home, monday := wire.Key("uv:home"), time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	for day, user := range []string{"ann", "bob", "ann"} {
		_ = visitors.Add(ctx, home, wire.String(user), monday.AddDate(0, 0, day))
	}
	fmt.Println(wire.Value(visitors.Count(ctx, home, monday, monday.AddDate(0, 0, 6)), wire.AsInt[int]))
	// Output:
	// 2 <nil>
}
