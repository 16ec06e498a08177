package script_test

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/script"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, _ := embedded.Open("", "shop")
	defer closeAll() //nolint:errcheck // the program is ending

	raise, _ := script.New(kit, "raise", script.Config{
		Source: `if bid <= tonumber(redis.call('GET', KEYS[1]) or 0) then return false end
			return redis.call('SET', KEYS[1], bid)`,
		Params: []script.Param{{Name: "bid", Kind: script.Integer}},
	})
	lot := wire.Key("lot:%s", wire.Int(7))
	for _, bid := range []int{20, 3} {
		fmt.Println(wire.Value(raise.Run(ctx, script.Keys(lot), wire.Int(bid)), wire.AsBool[bool]))
	}
	// Output:
	// true <nil>
	// false <nil>
}
