package cache_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// shortLived entries are due for a refresh after 4 s, and are then good for one more.
func shortLived(_ *spec, c *cache.Config) { c.TTL, c.Jitter = 5*time.Second, 0 }

// readUntilRefresh has callers hit the entry until one of them starts a load.
func readUntilRefresh(t *testing.T, paused chan struct{}, instances ...*instance) {
	redistest.Eventually(t, "a refresh starts", func() bool {
		for _, in := range instances {
			ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), tenantKey{}, "acme"), 10*time.Second)
			r, err := in.GetAhead(ctx, 1, in.src.get)
			if cancel(); err != nil || r.Version != 1 {
				t.Fatalf("got %v, %v", r, err)
			}
		}
		return len(paused) > 0
	})
}

func TestAHitNearExpiryRefreshesOnceInTheBackground(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		src := newSource()
		a, b := newInstance(t, server.Kit(), src, shortLived), newInstance(t, server.Kit(), src, shortLived, withLocal)
		a.expect(1, 1)
		src.set(1, 2)
		paused, resume := src.pauseNextLoad(t)
		pause := *src.during.Load()
		src.onLoad(func(ctx context.Context) error {
			if ctx.Value(tenantKey{}) != "acme" {
				t.Error("the refresh lacks its caller's context values")
			}
			return pause(ctx)
		})
		readUntilRefresh(t, paused, a, b)
		resume()
		redistest.Eventually(t, "the new value is served", func() bool { v, _ := a.read(1); return v == 2 })
		expectLoads(t, src, 2)
	})
}

func TestARefreshThatAWriteOvertakesIsNotStored(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		a.expect(1, 1)
		paused, resume := src.pauseNextLoad(t)
		readUntilRefresh(t, paused, a)
		b.set(1, 2)
		resume()
		must(t, a.kit.Close(t.Context()))
		b.expect(1, 2)
	}, shortLived)
}

func TestAPanickingRefreshIsReportedAndKeepsTheEntry(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource(), shortLived, func(_ *spec, c *cache.Config) { c.Stale = time.Hour })
	in.expect(1, 1)
	redistest.Eventually(t, "the refresh fails", func() bool {
		_, _ = in.GetAhead(t.Context(), 1, func(context.Context, int) (*row, error) { panic("boom") })
		return redistest.Events(in.kit, "cache.refresh_failed") > 0
	})
	if _, ok := in.Stale(t.Context(), 1); !ok {
		t.Error("the entry is gone")
	}
}

func TestPreload(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in := newInstance(t, server.Kit(rediskit.WithTimeout(time.Second)), newSource())
	in.expect(1, 1)
	must(t, in.Preload(t.Context(), slices.Values([]int{1, 2, 9, 3}), in.src.get))
	in.expectFrom(rediskit.SourceRedis, 3, 1)
	expectLoads(t, in.src, 4)

	endless := func(yield func(int) bool) {
		for id := 10; yield(id); id++ {
		}
	}
	in.src.onLoad(func(context.Context) error { return errSource })
	if err := in.Preload(t.Context(), endless, in.src.get); !errors.Is(err, errSource) {
		t.Errorf("with a failing source: %v", err)
	}
	server.Kill()
	if err := in.Preload(t.Context(), endless, in.src.get); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("without Redis: %v", err)
	}
}
