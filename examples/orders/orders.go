package main

import "context"

//go:generate go tool rediskitgen

// Order is a row of the table, and of its copy in Redis.
//
//redis:readmodel key=ID version=Version index=UserID table=example_orders
type Order struct {
	ID      int64
	UserID  int64
	Status  string
	Cents   int64
	Version int64
}

// Database is the write side.
type Database interface {
	// Save inserts or replaces an order, and raises its version.
	//
	//redis:project into=Order value=o
	//redis:evict Spent(o.UserID)
	Save(ctx context.Context, o *Order) error

	// Cancel deletes an order.
	//
	//redis:project into=Order delete=o.ID version=o.Version
	//redis:evict Spent(o.UserID)
	Cancel(ctx context.Context, o Order) error

	// Spent sums a user's orders.
	//
	//redis:cache ttl=1h
	Spent(ctx context.Context, userID int64) (cents int64, err error)
}
