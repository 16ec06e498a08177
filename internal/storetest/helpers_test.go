package storetest

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// all gathers a call's results, to be compared at once.
func all(results ...any) []any { return results }

func equal(t *testing.T, got []any, want ...any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// fails wants the last result to be an error that matches target, unless that is nil, and holds the text.
func fails(t *testing.T, results []any, target error, text string) {
	t.Helper()
	err, _ := results[len(results)-1].(error)
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v; want %v with %q", err, target, text)
	}
}

// patient returns a context that ends if a test would otherwise hang.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// everywhere runs a test on the embedded server, and on a real one with each protocol.
func everywhere(t *testing.T, test func(*testing.T, *rediskit.Kit, redis.UniversalClient)) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) { test(t, s.Kit(), s.Client()) })
	t.Run("resp2", func(t *testing.T) {
		t.Parallel()
		client := redis.NewClient(&redis.Options{Addr: redistest.Real(t).Addr, Protocol: 2})
		t.Cleanup(func() { client.Close() })
		test(t, redistest.Kit(t, client), client)
	})
}
