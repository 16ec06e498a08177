package cache

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

const preloaders = 8

var errBypassed = errors.New("this call bypasses the cache: it is in a transaction, under Bypass, or lacks its vary value")

// Preload warms the cache for the keys, eight at a time, and leaves alone those
// that are cached. It stops at the first error other than not-found, and if
// Redis is down.
func (m *Method[K, V]) Preload(ctx context.Context, keys iter.Seq[K], load func(context.Context, K) (V, error)) error {
	load = m.metered(m.engine.meters.load, load)
	return m.engine.observedPreload(ctx, func(start func(func(context.Context) error) bool) {
		keys(func(k K) bool {
			k, err := m.cloneKey(k) // the iterator may reuse what k points to
			return start(func(ctx context.Context) error {
				if err != nil {
					return err
				}
				return m.preload(ctx, k, load)
			})
		})
	})
}

func (m *Method[K, V]) preload(ctx context.Context, k K, load func(context.Context, K) (V, error)) error {
	l := new(lookup)
	if bypasses(call.From(ctx)) || !m.locate(ctx, k, l) {
		return errBypassed
	}
	if m.engine.read(ctx, []*lookup{l}); l.state == unreachable {
		return l.err
	}
	if _, err := m.resolve(ctx, k, l, load); err != nil {
		return err
	}
	return m.engine.unlessNotFound(l.err)
}

func (m *engine) preloadAll(ctx context.Context, tasks iter.Seq[func(context.Context) error]) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var running sync.WaitGroup
	slots := make(chan struct{}, preloaders)
	for task := range tasks {
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		running.Go(func() {
			var err error
			defer func() {
				if err != nil {
					stop(err)
				}
				<-slots
			}()
			err = call.Contain(func() error { return task(ctx) })
		})
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return fmt.Errorf("cache: preloading %s: %w", m.name, err)
	}
	return nil
}
