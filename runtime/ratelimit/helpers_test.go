package ratelimit

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// ages is a period in which nothing comes free during a test.
const ages = 300 * 24 * time.Hour

func mustNew(t testing.TB, kit *rediskit.Kit, name string, cfg Config) *Limiter {
	t.Helper()
	l, err := New(kit, name, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// fleet returns one limiter on each of four instances.
func fleet(t *testing.T, newKit func(...rediskit.Option) *rediskit.Kit, name string, cfg Config) (limiters []*Limiter) {
	t.Helper()
	for range 4 {
		limiters = append(limiters, mustNew(t, newKit(), name, cfg))
	}
	return limiters
}

// counted returns a Kit and its count of round trips.
func counted(t *testing.T, server *redistest.Server) (*rediskit.Kit, *atomic.Int64) {
	client := server.Client()
	trips := redistest.CountTrips(client)
	return redistest.Kit(t, client), trips
}

// rush makes concurrent calls on each limiter, and returns how many were admitted.
func rush(t *testing.T, limiters []*Limiter, calls int, by func(call int) string) int64 {
	t.Helper()
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for _, l := range limiters {
		for i := range calls {
			callers.Go(func() {
				if err := l.Take(t.Context(), by(i)); err == nil {
					admitted.Add(1)
				} else if !errors.Is(err, ErrLimited) {
					t.Error(err)
				}
			})
		}
	}
	callers.Wait()
	return admitted.Load()
}

func ann(int) string { return "ann" }

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func retryAfter(t *testing.T, err error) time.Duration {
	t.Helper()
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	return refusal.RetryAfter
}

// remaining asks Redis for by's free permits, by taking one and giving it back.
func remaining(t *testing.T, l *Limiter, by string) int64 {
	t.Helper()
	grant, err := TakeAll(t.Context(), l.For(by))
	if errors.Is(err, ErrLimited) {
		return 0
	}
	expect(t, err, nil)
	grant.GiveBack(t.Context())
	return grant.Status().Remaining + 1
}

// unpaced are the algorithms that admit their whole budget at once.
var unpaced = []Algorithm{Sliding, Log, Fixed, Token}
