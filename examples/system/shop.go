package main

import (
	"context"
	"errors"

	"github.com/rediskitgen/rediskit/runtime/pubsub"
)

//go:generate go tool rediskitgen

// The errors of a request that cannot be met.
var (
	ErrNoItem  = errors.New("no such item")
	ErrSoldOut = errors.New("not enough in stock")
)

// Item is something for sale.
type Item struct {
	Name  string
	Stock int
}

// Login is set by the gateway and read by the order service.
//
//redis:session idle=30m user=User
type Login struct {
	User string
}

// Order is written to the database and listed from Redis.
//
//redis:readmodel key=ID version=Version index=User table=orders
type Order struct {
	ID       int64
	User     string `db:"customer"`
	Item     string
	Quantity int
	Version  int64
}

// Store is the database. The catalog reads what the order service changes.
type Store interface {
	//redis:cache ttl=10m local=1m notfound=ErrNoItem
	Item(ctx context.Context, name string) (Item, error)

	//redis:evict Item(name)
	TakeStock(ctx context.Context, name string, quantity int) error

	//redis:ratelimit rate=3/h by=user
	//redis:project into=Order value=result
	//redis:publish topic=orders:{user} value=result
	AddOrder(ctx context.Context, user, item string, quantity int) (Order, error)

	//redis:tx
	InTx(ctx context.Context, do func(context.Context, Store) error) error
}

// Notices tells a user of each order that was committed.
//
//redis:store
type Notices interface {
	//redis:subscribe topic=orders:{user}
	Follow(ctx context.Context, user string) (*pubsub.Subscription[Order], error)
}

// Page is what a customer sees of an item.
type Page struct {
	Item
	From  string // the instance that answered, or "fallback"
	Local bool   // whether it had the item in its own memory
}

// Catalog is the gateway's client of the catalog service.
//
//redis:discover service=catalog
//redis:breaker failures=3 open=500ms timeout=10s ok=ErrNoItem
type Catalog interface {
	//redis:fallback func=nameOnly
	Page(ctx context.Context, name string) (Page, error)
}

func nameOnly(name string) Page { return Page{Item: Item{Name: name}, From: "fallback"} }
