package session_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/session"
)

func Example() {
	type Login struct{ UserID string }
	ctx := context.Background()
	kit, closeKit, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer closeKit() //nolint:errcheck // an example

	logins, _ := session.New(kit, "Login", session.Config{}, session.Schema[Login]{
		User: func(l *Login) string { return l.UserID },
	})
	id, _ := logins.Create(ctx, Login{UserID: "ann"})
	fmt.Println(logins.Get(ctx, id))

	_ = logins.DestroyUser(ctx, "ann")
	fmt.Println(logins.Get(ctx, id))
	// Output:
	// {ann} <nil>
	// {} session: not found
}
