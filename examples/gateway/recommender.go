package main

import (
	"context"
	"errors"
	"sync/atomic"
)

//go:generate go tool rediskitgen

// Item is something to buy.
type Item struct {
	Name string `json:"name"`
}

// Recommender is a service that the gateway depends on, and that sometimes fails.
type Recommender interface {
	//redis:ratelimit rate=5/m by=user
	//redis:fallback preset
	//redis:breaker failures=3 open=30s timeout=2s
	Recommend(ctx context.Context, user string) ([]Item, error)
}

// engine stands in for the real service.
type engine struct {
	down  atomic.Bool
	calls atomic.Int64
}

func (e *engine) Recommend(_ context.Context, user string) ([]Item, error) {
	e.calls.Add(1)
	if e.down.Load() {
		return nil, errors.New("the engine is down")
	}
	return []Item{{Name: "a teapot for " + user}}, nil
}
