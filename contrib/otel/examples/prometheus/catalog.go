package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

//go:generate go tool rediskitgen

// ErrNotFound means that there is no such product.
var ErrNotFound = errors.New("no such product")

// Catalog is the shop's database.
//
//redis:breaker
type Catalog interface {
	//redis:cache ttl=10s local=1s notfound=ErrNotFound
	Name(ctx context.Context, id int) (string, error)

	//redis:ratelimit rate=5/m by=customer
	Review(ctx context.Context, customer, text string) error
}

type database struct{}

func (database) Name(_ context.Context, id int) (string, error) {
	time.Sleep(rand.N(5 * time.Millisecond))
	if id >= 100 {
		return "", ErrNotFound
	}
	return fmt.Sprint("product ", id), nil
}

func (database) Review(context.Context, string, string) error { return nil }

// browse stands for one customer's visit, whose errors show in the metrics.
func browse(ctx context.Context, catalog Catalog, customer string) {
	_, _ = catalog.Name(ctx, int(rand.ExpFloat64()*20))
	_ = catalog.Review(ctx, customer, "Works well.")
}
