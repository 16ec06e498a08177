package hub

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/observe"
)

// Gauge returns the part of the State that one primitive knows. It may make round trips.
type Gauge func(context.Context) observe.State

// SetGauge adds a gauge, in place of any with the same comparable key. A nil gauge removes that one.
func (h *Hub) SetGauge(key any, gauge Gauge) {
	w := &h.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gauges == nil {
		w.gauges = map[any]Gauge{}
	}
	if w.gauges[key] = gauge; gauge == nil {
		delete(w.gauges, key)
	}
}

// State reads all gauges at once, so that a frozen Redis holds it up only once.
func (h *Hub) State(ctx context.Context) observe.State {
	h.watchers.mu.RLock()
	gauges := slices.Collect(maps.Values(h.watchers.gauges))
	h.watchers.mu.RUnlock()
	for _, node := range h.nodes() {
		gauges = append(gauges, node.gauge)
	}
	// The pool comes first, or it would show the gauges' own connections as used.
	all := observe.State{Pool: h.pool(ctx)}
	parts := make([]observe.State, len(gauges))
	var reading sync.WaitGroup
	for i, gauge := range gauges {
		reading.Go(func() { parts[i] = gauge(ctx) })
	}
	reading.Wait()

	for _, part := range parts {
		all.Nodes = append(all.Nodes, part.Nodes...)
		all.Breakers = append(all.Breakers, part.Breakers...)
		all.Limiters = append(all.Limiters, part.Limiters...)
		all.Queues = append(all.Queues, part.Queues...)
		all.Feeds = append(all.Feeds, part.Feeds...)
		all.Services = append(all.Services, part.Services...)
		all.Evictions += part.Evictions
		all.Effects += part.Effects
	}
	all.Nodes = byName(all.Nodes, func(n observe.Node) string { return n.Name })
	all.Breakers = byName(all.Breakers, func(b observe.Breaker) string { return b.Name })
	all.Limiters = byName(all.Limiters, func(l observe.Limiter) string { return l.Name })
	all.Queues = byName(all.Queues, func(q observe.Queue) string { return q.Name })
	all.Feeds = byName(all.Feeds, func(f observe.Feed) string { return f.Name })
	all.Services = byName(all.Services, func(s observe.Service) string { return s.Name })
	return all
}

// byName sorts a list, and keeps one item of each name.
func byName[T any](list []T, name func(T) string) []T {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(name(a), name(b)) })
	return slices.CompactFunc(list, func(a, b T) bool { return name(a) == name(b) })
}

func (h *Hub) nodes() []*Node {
	h.roster.mu.Lock()
	defer h.roster.mu.Unlock()
	if len(h.roster.named) == 0 {
		return []*Node{h.main}
	}
	return slices.Collect(maps.Values(h.roster.named))
}

// gauge makes a probe of its own, since an idle node's health is not followed.
func (n *Node) gauge(ctx context.Context) observe.State {
	node := observe.Node{Name: n.name, Outages: n.Outages()}
	if sent := Uptime(); n.Up() && n.probe(ctx) == nil {
		node.Up, node.ReadOnly, node.RoundTrip = true, n.readOnly(), Uptime()-sent
	}
	return observe.State{Nodes: []observe.Node{node}}
}

func (h *Hub) pool(ctx context.Context) observe.Pool {
	// A Cluster's client first loads the topology, if it has none.
	pool, _ := bounded(ctx, h.timeout, func(context.Context) (observe.Pool, error) {
		stats := Client(h).PoolStats()
		return observe.Pool{
			Used: max(int(stats.TotalConns)-int(stats.IdleConns), 0), Idle: int(stats.IdleConns),
			Waits: uint64(stats.WaitCount), Timeouts: uint64(stats.Timeouts),
		}, nil
	})
	return pool
}
