package cache

import (
	"context"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	maxRefreshes = 64 // at once, for one method
	refreshLimit = time.Minute
	// refreshBackoff spaces the refreshes of a key whose source is failing.
	refreshBackoff = time.Second
)

// GetAhead is Get, except that a hit in the last fifth of the entry's lifetime
// also has one instance reload it in the background, with ctx's values.
func (m *Method[K, V]) GetAhead(ctx context.Context, k K, load func(context.Context, K) (V, error)) (V, error) {
	if m.engine.meters.get.On() {
		return m.observedGet(ctx, k, load, m.metered(m.engine.meters.refresh, load))
	}
	value, _, err := m.get(ctx, k, load, load)
	return value, err
}

func (m *Method[K, V]) refreshLater(ctx context.Context, k K, hit lookup, load func(context.Context, K) (V, error)) {
	// The caller owns its arguments again as soon as it returns.
	if k, err := m.cloneKey(k); err == nil {
		m.engine.refreshLater(ctx, &hit, func(ctx context.Context, one []*lookup) error {
			m.load(ctx, k, one[0], load)
			return nil
		})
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

func (m *engine) refreshLater(ctx context.Context, hit *lookup, load loader) {
	if !m.markRefreshing(hit.key) {
		return
	}
	l := &lookup{key: hit.key, tags: hit.tags, state: vacant, held: hit.held, floor: hit.floor, tokens: hit.tokens, keep: true}
	ctx = call.With(context.WithoutCancel(ctx), func(i *call.Info) { i.Trace = nil })
	started := m.hub.Go(func(life context.Context) {
		defer m.unmarkRefreshing(l.key)
		ctx, cancel := context.WithTimeout(ctx, refreshLimit)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		if err := call.Contain(func() error { return m.refresh(ctx, l, load) }); err != nil && life.Err() == nil {
			m.report(eventRefresh, err)
			hub.Sleep(life, refreshBackoff)
		}
	})
	if !started {
		m.unmarkRefreshing(l.key)
	}
}

func (m *engine) refresh(ctx context.Context, l *lookup, load loader) error {
	one := []*lookup{l}
	defer m.giveUp(one)
	if m.claim(ctx, one); l.state != leased {
		return nil
	}
	defer m.keepLeases(one).Release()
	_ = m.load(ctx, one, load) // its error is in l
	return m.unlessNotFound(l.err)
}

func (m *engine) unlessNotFound(err error) error {
	if err != nil && m.notFoundIndex(err) >= 0 {
		return nil
	}
	return err
}

func (m *engine) markRefreshing(key string) bool {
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

func (m *engine) unmarkRefreshing(key string) {
	m.refreshMu.Lock()
	defer m.refreshMu.Unlock()
	delete(m.refreshing, key)
}
