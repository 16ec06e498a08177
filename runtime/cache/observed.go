package cache

import (
	"context"
	"iter"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// meters are the operations of one cached method.
type meters struct{ get, getMany, load, refresh, preload, evict hub.Meter }

func newMeters(h *hub.Hub, t traits, c Config) meters {
	name := rediskit.Scoped(t.name, t.variant)
	policy := []string{hub.Setting("ttl", c.TTL), hub.Setting("jitter", c.Jitter), hub.Setting("notfoundttl", c.NotFoundTTL)}
	if c.Local > 0 {
		policy = append(policy, hub.Setting("local", c.Local), hub.Setting("localsize", c.LocalSize))
	}
	return meters{
		get:     h.Meter("cache", name, "get", append(policy, hub.Setting("stale", c.Stale), c.Outage.setting())...),
		getMany: h.Meter("cache", name, "getmany"),
		load:    h.Meter("cache", name, "load"),
		refresh: h.Meter("cache", name, "refresh"),
		preload: h.Meter("cache", name, "preload"),
		evict:   h.Meter("cache", name, "evict"),
	}
}

func (o Outage) setting() string {
	if o == OutageFail {
		return "outage=fail"
	}
	return ""
}

func (m *Method[K, V]) observedGet(ctx context.Context, k K, load, refresh func(context.Context, K) (V, error)) (value V, err error) {
	m.engine.meters.get.Run(ctx, func(ctx context.Context) observe.Outcome {
		var source call.Source
		value, source, err = m.get(ctx, k, func(ctx context.Context, k K) (V, error) {
			return m.observedLoad(ctx, m.engine.meters.load, k, load)
		}, refresh)
		return m.engine.readOutcome(ctx, source, err)
	})
	return value, err
}

func (m *Method[K, V]) metered(meter hub.Meter, load func(context.Context, K) (V, error)) func(context.Context, K) (V, error) {
	return func(ctx context.Context, k K) (V, error) { return m.observedLoad(ctx, meter, k, load) }
}

func (m *Method[K, V]) observedLoad(ctx context.Context, meter hub.Meter, k K, load func(context.Context, K) (V, error)) (value V, err error) {
	meter.Run(ctx, func(ctx context.Context) observe.Outcome {
		value, err = load(ctx, k)
		switch {
		case m.engine.unlessNotFound(err) != nil:
			return hub.OutcomeOf(err)
		case err != nil || m.spec.missing(value):
			return observe.NotFound
		}
		return observe.OK
	})
	return value, err
}

// readOutcome takes not-found for an answer like any other, since it is cached like any other.
func (m *engine) readOutcome(ctx context.Context, source call.Source, err error) observe.Outcome {
	switch {
	case source == call.Local:
		return observe.LocalHit
	case source == call.Redis:
		return observe.RedisHit
	case m.unlessNotFound(err) != nil:
		return hub.OutcomeOf(err)
	case bypasses(call.From(ctx)):
		return observe.Bypass
	}
	return observe.Miss
}

func (m *engine) observedPreload(ctx context.Context, tasks iter.Seq[func(context.Context) error]) error {
	return m.meters.preload.Do(ctx, func(ctx context.Context) error { return m.preloadAll(ctx, tasks) })
}

func (m *engine) evict(ctx context.Context, targets []fence.Target) error {
	return m.meters.evict.Do(ctx, func(ctx context.Context) error { return m.fences.Evict(ctx, m.name, targets) })
}
