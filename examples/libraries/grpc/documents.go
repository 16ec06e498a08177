package main

import (
	"context"

	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/structpb"
)

// Documents takes and returns messages with oneofs, maps and recursion.
type Documents interface {
	//redis:cache local=1m
	Render(ctx context.Context, template *apipb.Method, data *structpb.Value) ([]*structpb.Value, error)

	//redis:evict Render({Name: name}, _)
	Edit(ctx context.Context, name string) error
}
