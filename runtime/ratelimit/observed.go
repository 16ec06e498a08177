package ratelimit

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

func (c Config) meter(h *hub.Hub, name string) hub.Meter {
	return h.Meter("ratelimit", name, "take", hub.Setting("rate", c.Rate), "algo="+c.Algorithm.String(),
		hub.Setting("burst", c.Burst), hub.Setting("wait", c.Wait), hub.Setting("lease", c.Lease),
		"outage="+[...]string{"local", "allow", "deny"}[c.Outage])
}

// admitObserved is admit as a call of each limiter. If one refuses, the others' are ignored.
func admitObserved(ctx context.Context, tickets []ticket) error {
	if len(tickets) == 0 || !tickets[0].limiter.meter.On() {
		return admit(ctx, tickets)
	}
	spans := make([]hub.Span, 0, 4)
	for i := range tickets {
		spans = append(spans, tickets[i].limiter.meter.Begin(ctx))
	}
	err := admit(ctx, tickets)
	outcome, refusing := hub.OutcomeOf(err), refuser(err)
	for i := range tickets {
		if refusing != nil && refusing != tickets[i].limiter {
			spans[i].End(observe.Ignored)
		} else {
			spans[i].End(outcome)
		}
	}
	return err
}

func (b *budget) gauge(context.Context) observe.State {
	return observe.State{Limiters: []observe.Limiter{{Name: b.name, Instances: int(b.peers.instances())}}}
}
