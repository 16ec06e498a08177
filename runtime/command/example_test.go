package command_test

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/command"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, _ := embedded.Open("", "shop")
	defer closeAll() //nolint:errcheck // the program is ending

	add, _ := command.New(kit, "add", command.Config{Command: "HINCRBY"})
	cart := wire.Key("cart:%s", wire.String("ann"))
	fmt.Println(wire.Value(add.Do(ctx, cart, wire.String("teapot"), wire.Int(2)), wire.AsInt[int]))
	fmt.Println(add.Do(ctx, cart, wire.String("teapot")).Err())

	_, err := command.New(kit, "wait", command.Config{Command: "BLPOP"})
	fmt.Println(err)
	// Output:
	// 2 <nil>
	// command: add: got 1 arguments; want HINCRBY key field increment
	// command: wait: "BLPOP" is not a plain single-key command; use a script
}
