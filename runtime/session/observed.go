package session

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

// meters are the operations of one store. The methods below are the observed forms of those of records.
type meters struct{ get, create, update, destroy, destroyUser hub.Meter }

func newMeters(h *hub.Hub, name string, cfg Config) meters {
	return meters{
		get:         h.Meter("session", name, "get", hub.Setting("idle", cfg.Idle), hub.Setting("max", cfg.Max)),
		create:      h.Meter("session", name, "create"),
		update:      h.Meter("session", name, "update"),
		destroy:     h.Meter("session", name, "destroy"),
		destroyUser: h.Meter("session", name, "destroyuser"),
	}
}

func observed(ctx context.Context, meter hub.Meter, do func(context.Context) (record, error)) (r record, err error) {
	if !meter.On() {
		return do(ctx)
	}
	meter.Run(ctx, func(ctx context.Context) observe.Outcome {
		r, err = do(ctx)
		return hub.OutcomeOfLookup(err, ErrNotFound)
	})
	return r, err
}

func (rs *records) create(ctx context.Context, owner, body string) (record, error) {
	return observed(ctx, rs.meters.create, func(ctx context.Context) (record, error) { return rs.insert(ctx, owner, body) })
}

func (rs *records) load(ctx context.Context, id string) (record, error) {
	return observed(ctx, rs.meters.get, func(ctx context.Context) (record, error) { return rs.fetch(ctx, id) })
}

func (rs *records) rewrite(ctx context.Context, id string, change func(*record) error) (record, error) {
	return observed(ctx, rs.meters.update, func(ctx context.Context) (record, error) { return rs.amend(ctx, id, change) })
}

func (rs *records) destroy(ctx context.Context, id string) error {
	return rs.meters.destroy.Do(ctx, func(ctx context.Context) error { return rs.remove(ctx, id) })
}

func (rs *records) destroyOwner(ctx context.Context, owner string) error {
	return rs.meters.destroyUser.Do(ctx, func(ctx context.Context) error { return rs.removeOwner(ctx, owner) })
}
