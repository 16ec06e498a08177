package main

import (
	"context"
	"errors"
)

// database is a Catalog that knows nothing of Redis.
type database struct {
	products map[int64]Product
	reviews  []string
}

func (d *database) Get(_ context.Context, id int64) (*Product, error) {
	product, ok := d.products[id]
	if !ok {
		return nil, ErrNotFound
	}
	return &product, nil
}

func (d *database) SetPrice(_ context.Context, id, cents int64) error {
	product, ok := d.products[id]
	if !ok {
		return ErrNotFound
	}
	product.Cents = cents
	d.products[id] = product
	return nil
}

func (d *database) Review(_ context.Context, _, text string) error {
	d.reviews = append(d.reviews, text)
	return nil
}

// bank is a Payments that fails while it is broken.
type bank struct{ broken bool }

func (b *bank) Charge(context.Context, int64) error {
	if b.broken {
		return errors.New("the bank is unreachable")
	}
	return nil
}
