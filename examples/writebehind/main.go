// Command writebehind shows writes that return once Redis has them, and reach
// the database later, in bulk. It uses the Redis at REDIS_URL, or an embedded one.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

//go:generate go tool rediskitgen

// Score is a player's points.
type Score struct {
	Player string
	Points int
}

// Scores is the database.
type Scores interface {
	//redis:cache
	Get(ctx context.Context, player string) (*Score, error)

	// The embedded server has no append-only file. In production, leave durability= out.
	//
	//redis:cache mode=writebehind set=Get(s.Player) value=s bulk=SaveAll flush=1m durability=memory
	Save(ctx context.Context, s *Score) error
	SaveAll(ctx context.Context, scores []*Score) error

	//redis:evict Get(player)
	Ban(ctx context.Context, player string) error
}

type table struct{ rows sync.Map }

func (t *table) Get(_ context.Context, player string) (*Score, error) {
	if points, ok := t.rows.Load(player); ok {
		return &Score{player, points.(int)}, nil
	}
	return nil, nil
}

func (t *table) Save(ctx context.Context, s *Score) error { return t.SaveAll(ctx, []*Score{s}) }

func (t *table) SaveAll(_ context.Context, scores []*Score) error {
	fmt.Print("  UPSERT")
	for _, s := range scores {
		fmt.Print(" ", *s)
		t.rows.Store(s.Player, s.Points)
	}
	fmt.Println()
	return nil
}

func (t *table) Ban(_ context.Context, player string) error {
	fmt.Println("  DELETE", player)
	t.rows.Delete(player)
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), "writebehind-example")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()
	scores, err := NewRedisScores(kit, new(table))
	if err != nil {
		return err
	}

	for points := 1; points <= 100; points++ {
		if err := errors.Join(scores.Save(ctx, &Score{"ada", points}), scores.Save(ctx, &Score{"bob", 2 * points})); err != nil {
			return err
		}
	}
	ada, err := scores.Get(ctx, "ada")
	if err != nil {
		return err
	}
	fmt.Println("200 writes are queued, and a read sees", *ada)

	fmt.Println("a direct write waits for the queue:")
	if err := scores.Ban(ctx, "bob"); err != nil {
		return err
	}
	fmt.Println("closing the Kit flushes the rest:")
	return scores.Save(ctx, &Score{"ada", 101})
}
