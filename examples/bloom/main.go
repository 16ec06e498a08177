// Command bloom shows a filter that keeps lookups of unknown ids from the
// database. It uses the Redis at REDIS_URL, or an embedded one.
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

//go:generate go tool rediskitgen

// ErrNotFound means that no product has the id.
var ErrNotFound = errors.New("no such product")

// Products is the database.
type Products interface {
	//redis:cache notfound=ErrNotFound
	//redis:bloom n=1000 fp=0.01
	Name(ctx context.Context, id int) (string, error)

	//redis:evict Name(result)
	//redis:bloom add=Name(result)
	Create(ctx context.Context, name string) (int, error)
}

type table struct {
	names   []string
	queries int
}

func (t *table) Name(_ context.Context, id int) (string, error) {
	if t.queries++; id < 0 || id >= len(t.names) {
		return "", ErrNotFound
	}
	return t.names[id], nil
}

func (t *table) Create(_ context.Context, name string) (int, error) {
	t.names = append(t.names, name)
	return len(t.names) - 1, nil
}

func (t *table) ids() iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for id := 0; id < len(t.names) && yield(id, nil); id++ {
		}
	}
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), "bloom-example")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()
	db := &table{names: []string{"kettle", "teapot"}}
	products, err := NewRedisProducts(kit, db)
	if err != nil {
		return err
	}
	if err := products.RebuildNameBloom(ctx, db.ids()); err != nil {
		return err
	}

	for id := 1000; id < 2000; id++ {
		if _, err := products.Name(ctx, id); !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("product %d: %w", id, err)
		}
	}
	fmt.Println("queries for 1000 unknown ids:", db.queries)

	id, err := products.Create(ctx, "strainer")
	if err != nil {
		return err
	}
	name, err := products.Name(ctx, id)
	fmt.Println("a new product is found:", name)
	return err
}
