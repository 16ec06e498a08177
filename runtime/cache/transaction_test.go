package cache_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func uncommitted(context.Context, int) (*row, error) { return &row{ID: 1, Version: 99}, nil }

func nothingYet(context.Context) error { return nil }

func TestAnUncommittedValueIsNeverCached(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, _ *source, a, b *instance) {
		a.expect(2, 1)
		err := rediskit.Transaction(t.Context(), func(ctx context.Context) error {
			for id := 1; id <= 2; id++ {
				if r, _ := a.Get(ctx, id, uncommitted); r.Version != 99 {
					t.Errorf("a read in the transaction used the cache: %v", r)
				}
			}
			b.expect(1, 1)
			must(t, a.writeThrough(ctx, 3, 99, nothingYet))
			return errSource
		})
		if !errors.Is(err, errSource) {
			t.Error(err)
		}
		for id := 1; id <= 3; id++ {
			a.expect(id, 1)
		}
	}, withLocal)
}

func TestFencesWaitForTheOutermostTransaction(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		must(t, rediskit.Transaction(t.Context(), func(ctx context.Context) error {
			must(t, rediskit.Transaction(ctx, func(ctx context.Context) error {
				return a.write(rediskit.InTransaction(ctx), 1, nothingYet)
			}))
			must(t, a.Evict(ctx, 2))
			b.expect(1, 1)
			b.expect(2, 1)
			src.set(1, 2)
			src.set(2, 2)
			b.expect(2, 2)
			return nil
		}))
		b.expectFrom(rediskit.SourceInner, 1, 2)
		b.expectFrom(rediskit.SourceRedis, 1, 2)
	})
}

func TestWithoutTransactionFencesStayForThirtySeconds(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in := newInstance(t, server.Kit(), newSource())
	must(t, in.writeThrough(rediskit.InTransaction(context.Background()), 1, 2, nothingYet))
	if left := server.Client().PTTL(t.Context(), "test:Get:1").Val(); left < 20*time.Second || left > 30*time.Second {
		t.Errorf("the fence has %v left", left)
	}
	in.expect(1, 1)
	in.src.set(1, 2)
	in.expect(1, 2)
}
