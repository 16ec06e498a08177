package readmodel

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

// meters are the operations of one model.
type meters struct{ get, getMany, list, apply, delete hub.Meter }

func newMeters(h *hub.Hub, name string, cfg Config) meters {
	return meters{
		get:     h.Meter("readmodel", name, "get", hub.Setting("tombstones", cfg.Tombstones), hub.Setting("takeover", cfg.Takeover)),
		getMany: h.Meter("readmodel", name, "getmany"),
		list:    h.Meter("readmodel", name, "list"),
		apply:   h.Meter("readmodel", name, "apply"),
		delete:  h.Meter("readmodel", name, "delete"),
	}
}

func sendOne(ctx context.Context, meter hub.Meter, writes *hub.Batcher[write, struct{}], w write) error {
	span := meter.Begin(ctx)
	_, err := writes.Do(span.Context, w)
	span.End(hub.OutcomeOf(err))
	return err
}

func feedGauge(name string, status func(context.Context) (Status, error)) hub.Gauge {
	return func(ctx context.Context) observe.State {
		s, err := status(ctx)
		if err == nil && s == (Status{}) {
			return observe.State{} // it has never had a feed
		}
		return observe.State{Feeds: []observe.Feed{{
			Name: name, Unknown: err != nil, Running: s.Running, Ready: s.Ready, Lag: s.Lag, Updated: s.Updated, Problem: s.Problem,
		}}}
	}
}
