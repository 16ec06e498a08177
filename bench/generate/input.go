package main

const preamble = `package shop

import (
	"context"
	"errors"
	"time"
)

var ErrNotFound = errors.New("not found")

type Page struct{ Offset, Limit int }
`

// repository is repeated with a number for #. Each has its own row type, so no
// codec is shared, and directives apply to nine of its ten methods.
const repository = `
type Row# struct {
	ID, Org          int64
	Name, Email      string
	Tags             []string
	Score            float64
	Active           bool
	Parent           *int64
	Created, Updated time.Time
}

//redis:breaker
type Repo# interface {
	//redis:cache ttl=5m notfound=ErrNotFound local=30s
	//redis:ratelimit rate=100/s by=id
	Get(ctx context.Context, id int64) (*Row#, error)
	//redis:cache batch=Get
	GetMany(ctx context.Context, ids []int64) (map[int64]*Row#, error)
	//redis:cache tags=row#:{result.ID}
	ByEmail(ctx context.Context, email string) (*Row#, error)
	//redis:cache ttl=1m
	List(ctx context.Context, org int64, page Page) ([]Row#, error)
	//redis:ratelimit rate=10/s by=org
	Search(ctx context.Context, org int64, query string) ([]Row#, error)
	Count(ctx context.Context, org int64) (int, error)
	//redis:evict Get(result.ID) List(org, _)
	Create(ctx context.Context, org int64, name string) (*Row#, error)
	//redis:evict Get(row.ID) List(row.Org, _) tags=row#:{row.ID}
	Update(ctx context.Context, row *Row#) error
	//redis:evict Get(id) List(org, _) tags=row#:{id}
	Delete(ctx context.Context, org, id int64) error
	Close() error
}
`
