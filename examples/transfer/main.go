// Command transfer moves money between accounts with a typed Lua script.
// It uses the Redis at REDIS_URL, or an embedded one.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

//go:generate go tool rediskitgen

// Bank keeps its accounts in Redis. They share the hash tag {bank}, so one
// script can reach two of them on a Cluster too.
//
//redis:store
type Bank interface {
	//redis:command HSET {{bank}}:acct:{id} balance {cents}
	Open(ctx context.Context, id string, cents int64) error

	//redis:script file=transfer.lua keys={{bank}}:acct:{from},{{bank}}:acct:{to}
	Transfer(ctx context.Context, from, to string, cents int64) (bool, error)

	//redis:command HGET {{bank}}:acct:{id} balance
	Balance(ctx context.Context, id string) (int64, bool, error)
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), "transfer")
	if err != nil {
		return err
	}
	defer closeAll() //nolint:errcheck // the program is ending
	bank, err := NewRedisBank(kit)
	if err != nil {
		return err
	}

	if err := errors.Join(bank.Open(ctx, "ann", 100), bank.Open(ctx, "bob", 0)); err != nil {
		return err
	}
	for range 2 {
		moved, err := bank.Transfer(ctx, "ann", "bob", 70)
		if err != nil {
			return err
		}
		fmt.Println("ann pays bob 70:", moved)
	}
	for _, id := range []string{"ann", "bob", "cy"} {
		switch cents, exists, err := bank.Balance(ctx, id); {
		case err != nil:
			return err
		case exists:
			fmt.Println(id, "has", cents)
		default:
			fmt.Println(id, "has no account")
		}
	}
	return nil
}
