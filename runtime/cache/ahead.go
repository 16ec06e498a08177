package cache

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	maxRefreshes = 64 // at once, for one method
	refreshLimit = time.Minute
	// refreshBackoff spaces the refreshes of a key whose source is failing.
	refreshBackoff = time.Second
	preloaders     = 8
)

// GetAhead is Get, except that a hit in the last fifth of the entry's lifetime
// also has one instance reload it in the background, with ctx's values.
func (m *Method[K, V]) GetAhead(ctx context.Context, k K, load func(context.Context, K) (V, error)) (V, error) {
	return m.get(ctx, k, load, load)
}

func (m *Method[K, V]) refreshLater(ctx context.Context, hit lookup[K, V], load func(context.Context, K) (V, error)) {
	if !m.markRefreshing(hit.key) {
		return
	}
	// The caller owns its arguments again as soon as it returns.
	k, err := m.cloneKey(hit.k)
	l := &lookup[K, V]{
		k: k, key: hit.key, tags: hit.tags, ahead: true, state: vacant,
		version: hit.version, held: hit.held, floor: hit.floor, tokens: hit.tokens, keep: true,
	}
	ctx = call.With(context.WithoutCancel(ctx), func(i *call.Info) { i.Trace = nil })
	started := err == nil && m.hub.Go(func(life context.Context) {
		defer m.unmarkRefreshing(l.key)
		ctx, cancel := context.WithTimeout(ctx, refreshLimit)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		if err := m.refresh(ctx, l, load); err != nil && life.Err() == nil {
			m.hub.Report(eventRefresh, m.spec.Keys.Name, err)
			hub.Sleep(life, refreshBackoff)
		}
	})
	if !started {
		m.unmarkRefreshing(l.key)
	}
}

// cloneKey returns arguments that k's owner cannot change. What the KeyCodec
// does not cover, such as an ignored connection, stays shared.
func (m *Method[K, V]) cloneKey(k K) (K, error) {
	if m.spec.KeyCodec.IsZero() {
		return k, nil
	}
	if _, err := m.spec.KeyCodec.Append(nil, k); err != nil { // Clone cannot tell a cycle
		return k, err
	}
	return m.spec.KeyCodec.Clone(k), nil
}

func (m *Method[K, V]) refresh(ctx context.Context, l *lookup[K, V], load func(context.Context, K) (V, error)) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	one := []*lookup[K, V]{l}
	defer m.giveUp(one)
	if m.claim(ctx, one); l.state != leased {
		return nil
	}
	defer m.keepLeases(one).Release()
	_ = m.load(ctx, one, func(ctx context.Context, _ []*lookup[K, V]) error { // its error is in l
		l.value, l.err = load(ctx, l.k)
		return nil
	})
	return m.unlessNotFound(l.err)
}

func (m *Method[K, V]) unlessNotFound(err error) error {
	if err != nil && m.notFoundIndex(err) >= 0 {
		return nil
	}
	return err
}

func (m *Method[K, V]) markRefreshing(key string) bool {
	m.refreshMu.Lock()
	defer m.refreshMu.Unlock()
	if m.refreshing[key] || len(m.refreshing) >= maxRefreshes {
		return false
	}
	if m.refreshing == nil {
		m.refreshing = map[string]bool{}
	}
	m.refreshing[key] = true
	return true
}

func (m *Method[K, V]) unmarkRefreshing(key string) {
	m.refreshMu.Lock()
	defer m.refreshMu.Unlock()
	delete(m.refreshing, key)
}

// Preload warms the cache for the keys, eight at a time, and leaves alone those
// that are cached. It stops at the first error other than not-found, and if
// Redis is down.
func (m *Method[K, V]) Preload(ctx context.Context, keys iter.Seq[K], load func(context.Context, K) (V, error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, preloaders)
	for k := range keys {
		// The iterator may reuse what k points to.
		k, err := m.cloneKey(k)
		if err != nil {
			stop(err)
		}
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			if err := m.preload(ctx, k, load); err != nil {
				stop(err)
			}
		})
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return fmt.Errorf("cache: preloading %s: %w", m.spec.Keys.Name, err)
	}
	return nil
}

func (m *Method[K, V]) preload(ctx context.Context, k K, load func(context.Context, K) (V, error)) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	l := &lookup[K, V]{k: k}
	if bypasses(call.From(ctx)) || !m.locate(ctx, l) {
		return errBypassed
	}
	one := []*lookup[K, V]{l}
	if m.read(ctx, one); l.state == unreachable {
		return l.err
	}
	err = m.resolve(ctx, one, func(ctx context.Context, _ []*lookup[K, V]) error {
		l.value, l.err = load(ctx, k)
		return nil
	})
	if err != nil {
		return err
	}
	return m.unlessNotFound(l.err)
}
