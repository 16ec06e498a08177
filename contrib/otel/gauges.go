package otel

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// gauges are the instruments that are read at each collection.
type gauges struct {
	events, up, readOnly, roundTrip, outages metric.Float64Observable
	connections, waits, timeouts             metric.Float64Observable
	evictions, effects                       metric.Float64Observable
	breaker, openParts, peers, instances     metric.Float64Observable
	queued, queueAge, dead                   metric.Float64Observable
	running, ready, lag, feedAge             metric.Float64Observable
}

// maker makes instruments, and keeps them and their errors.
type maker struct {
	meter metric.Meter
	made  []metric.Observable
	err   error
}

func (m *maker) gauge(name, unit, about string) metric.Float64Observable {
	return m.keep(m.meter.Float64ObservableGauge("rediskit."+name, metric.WithUnit(unit), metric.WithDescription(about)))
}

func (m *maker) counter(name, unit, about string) metric.Float64Observable {
	return m.keep(m.meter.Float64ObservableCounter("rediskit."+name, metric.WithUnit(unit), metric.WithDescription(about)))
}

func (m *maker) keep(instrument metric.Float64Observable, err error) metric.Float64Observable {
	m.made, m.err = append(m.made, instrument), errors.Join(m.err, err)
	return instrument
}

func registerGauges(kit *rediskit.Kit, meter metric.Meter) (metric.Registration, error) {
	m := &maker{meter: meter}
	g := &gauges{
		events:      m.counter("events", "{event}", "Events, such as outages and dead letters."),
		up:          m.gauge("node.up", "", "Whether a Redis master answers."),
		readOnly:    m.gauge("node.read_only", "", "Whether a Redis master refuses writes."),
		roundTrip:   m.gauge("node.round_trip", "s", "The time that a probe of a Redis master took."),
		outages:     m.counter("node.outages", "{outage}", "The times that a Redis master was found down."),
		connections: m.gauge("pool.connections", "{connection}", "The Redis client's connections, used and idle."),
		waits:       m.counter("pool.waits", "{command}", "Commands that waited for a connection."),
		timeouts:    m.counter("pool.timeouts", "{command}", "Commands that got no connection in time."),
		evictions:   m.gauge("evictions.pending", "{eviction}", "Evictions that are kept for a replay."),
		effects:     m.gauge("effects.pending", "{effect}", "After-effects that wait for a retry."),
		breaker:     m.gauge("breaker.state", "", "1 for the state that a breaker is in, and 0 for the others."),
		openParts:   m.gauge("breaker.open_parts", "{part}", "The values of by for which a breaker is not closed."),
		peers:       m.gauge("ratelimit.instances", "{instance}", "The instances that share a limiter."),
		instances:   m.gauge("service.instances", "{instance}", "The live instances of a service."),
		queued:      m.gauge("queue.depth", "{call}", "The calls in a write-behind queue."),
		queueAge:    m.gauge("queue.age", "s", "How long the oldest call in a write-behind queue has waited."),
		dead:        m.gauge("queue.dead_letters", "{call}", "The dead letters of a write-behind queue."),
		running:     m.gauge("feed.running", "", "Whether an instance runs a read model's feed."),
		ready:       m.gauge("feed.ready", "", "Whether a read model is filled."),
		lag:         m.gauge("feed.lag", "s", "How long a feed's last transaction or sync took to become readable."),
		feedAge:     m.gauge("feed.age", "s", "The time since a feed stored its checkpoint."),
	}
	if m.err != nil {
		return nil, m.err
	}
	return meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		r, state := reading{g, observer, namespaceKey.String(kit.Namespace())}, kit.State(ctx)
		r.redis(state)
		r.fleet(state)
		r.queues(state.Queues)
		r.feeds(state.Feeds)
		for _, e := range kit.Events() {
			r.put(g.events, float64(e.Total), eventKey.String(e.Kind), nameKey.String(e.Subject))
		}
		return nil
	}, m.made...)
}

// reading is one collection.
type reading struct {
	*gauges
	observer  metric.Observer
	namespace attribute.KeyValue
}

func (r reading) put(instrument metric.Float64Observable, value float64, attributes ...attribute.KeyValue) {
	r.observer.ObserveFloat64(instrument, value, metric.WithAttributes(append(attributes, r.namespace)...))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (r reading) redis(s observe.State) {
	for _, node := range s.Nodes {
		name := nameKey.String(node.Name)
		r.put(r.up, oneIf(node.Up), name)
		r.put(r.outages, float64(node.Outages), name)
		if node.Up {
			r.put(r.readOnly, oneIf(node.ReadOnly), name)
			r.put(r.roundTrip, node.RoundTrip.Seconds(), name)
		}
	}
	r.put(r.connections, float64(s.Pool.Used), stateKey.String("used"))
	r.put(r.connections, float64(s.Pool.Idle), stateKey.String("idle"))
	r.put(r.waits, float64(s.Pool.Waits))
	r.put(r.timeouts, float64(s.Pool.Timeouts))
	r.put(r.evictions, float64(s.Evictions))
	r.put(r.effects, float64(s.Effects))
}

func (r reading) fleet(s observe.State) {
	for _, b := range s.Breakers {
		for _, state := range []string{"closed", "open", "half-open"} {
			r.put(r.breaker, oneIf(b.State == state), nameKey.String(b.Name), stateKey.String(state))
		}
		r.put(r.openParts, float64(b.OpenParts), nameKey.String(b.Name))
	}
	for _, l := range s.Limiters {
		r.put(r.peers, float64(l.Instances), nameKey.String(l.Name))
	}
	for _, service := range s.Services {
		r.put(r.instances, float64(len(service.Instances)), nameKey.String(service.Name))
	}
}

// queues leaves out those that could not be read, as feeds does: a zero would look like good news.
func (r reading) queues(queues []observe.Queue) {
	for _, q := range queues {
		if name := nameKey.String(q.Name); !q.Unknown {
			r.put(r.queued, float64(q.Queued), name)
			r.put(r.queueAge, q.Age.Seconds(), name)
			r.put(r.dead, float64(q.Dead), name)
		}
	}
}

func (r reading) feeds(feeds []observe.Feed) {
	for _, f := range feeds {
		name := nameKey.String(f.Name)
		if !f.Unknown {
			r.put(r.running, oneIf(f.Running), name)
			r.put(r.ready, oneIf(f.Ready), name)
		}
		if !f.Updated.IsZero() {
			r.put(r.lag, f.Lag.Seconds(), name)
			r.put(r.feedAge, max(time.Since(f.Updated), 0).Seconds(), name)
		}
	}
}
