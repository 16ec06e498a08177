package redistest

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Eventually waits until the condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Receive returns the channel's next value, and fails the test if there is none.
func Receive[T any](t testing.TB, ch <-chan T) T {
	t.Helper()
	select {
	case value, ok := <-ch:
		if !ok {
			t.Fatal("the channel was closed")
		}
		return value
	case <-time.After(patience):
		t.Fatal("gave up waiting for a value")
		panic("unreachable")
	}
}

// Events returns how often the Kit reported this kind of event.
func Events(kit *rediskit.Kit, kind string) (total uint64) {
	for _, count := range kit.Events() {
		if count.Kind == kind {
			total += count.Total
		}
	}
	return total
}

// KeysWithoutExpiry returns the keys of a single server that would stay for ever.
func KeysWithoutExpiry(t testing.TB, client redis.UniversalClient) []string {
	t.Helper()
	keys, err := client.Keys(t.Context(), "*").Result()
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return client.PTTL(t.Context(), key).Val() != -1 })
}

// CountTrips counts the client's round trips, but for handshakes and the Kit's
// health probes. Call it before the client is used.
func CountTrips(client redis.UniversalClient) *atomic.Int64 {
	counter := new(tripCounter)
	client.AddHook(counter)
	return &counter.trips
}

type tripCounter struct{ trips atomic.Int64 }

func (c *tripCounter) count(first redis.Cmder) {
	if args := first.Args(); len(args) > 3 {
		if key, _ := args[3].(string); strings.Contains(key, "~probe") || strings.Contains(key, "~instances:") {
			return
		}
	}
	if !slices.Contains([]string{"hello", "client", "cluster", "command"}, first.Name()) {
		c.trips.Add(1)
	}
}

func (c *tripCounter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *tripCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		c.count(cmd)
		return next(ctx, cmd)
	}
}

func (c *tripCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.count(cmds[0])
		return next(ctx, cmds)
	}
}
