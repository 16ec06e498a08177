package main

import (
	"context"
	"errors"
)

//go:generate go tool rediskitgen

// ErrNotFound means that there is no such product.
var ErrNotFound = errors.New("no such product")

// Product is something for sale.
type Product struct {
	ID    int64
	Name  string
	Cents int64
}

// Catalog is the shop's database.
type Catalog interface {
	//redis:cache ttl=300 notfound=ErrNotFound
	Get(ctx context.Context, id int64) (*Product, error)

	//redis:evict Get(id)
	SetPrice(ctx context.Context, id, cents int64) error

	//redis:ratelimit rate=2/m by=customer
	Review(ctx context.Context, customer, text string) error
}

// Payments is another company's service, which can fail.
//
//redis:breaker failures=3 open=500ms
type Payments interface {
	Charge(ctx context.Context, cents int64) error
}
