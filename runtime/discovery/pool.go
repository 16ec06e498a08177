package discovery

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// maxAttempts is how many instances one call tries to reach.
const maxAttempts = 3

// Pool holds a client for each live instance of a service, and picks one for each call.
//
// It dials an instance when it first picks it. Once the instance has left and
// its calls have ended, the pool calls the client's Close method, if it has one.
type Pool[C any] struct {
	hub     *hub.Hub
	watcher *Watcher
	meter   hub.Meter
	dial    func(Instance) (C, error)
	members atomic.Pointer[members[C]]
	calls   atomic.Uint64
	closing sync.RWMutex // held for reading by each client that is being closed
}

// members is one state of the list. It never changes.
type members[C any] struct {
	balancer
	conns []*Conn[C]
}

// NewPool returns a pool without waiting for Redis. It closes with the Kit.
func NewPool[C any](kit *rediskit.Kit, service string, dial func(Instance) (C, error)) (*Pool[C], error) {
	if dial == nil {
		return nil, errors.New("discovery: the dial function is nil")
	}
	p := &Pool[C]{hub: (*hub.Hub)(kit), dial: dial}
	p.members.Store(new(members[C]))
	p.calls.Store(uint64(rand.Uint32())) // or all clients would start on one instance
	var err error
	if p.watcher, err = watch(kit, service, p.follow, p.drain); err != nil {
		return nil, err
	}
	p.meter = p.hub.Meter("discovery", service, "pick")
	return p, nil
}

// Next picks by weighted round robin.
func (p *Pool[C]) Next(ctx context.Context) (*Conn[C], error) { return p.pick(ctx, false, 0) }

// For picks by consistent hashing: all clients give one key to the same instance.
func (p *Pool[C]) For(ctx context.Context, key []byte) (*Conn[C], error) {
	return p.pick(ctx, true, xxhash.Sum64(key))
}

// Instances returns the live instances, as [Watcher.Instances] does.
func (p *Pool[C]) Instances(ctx context.Context) ([]Instance, error) { return p.watcher.Instances(ctx) }

// Close stops following the service and closes the clients, those in use when they are released.
func (p *Pool[C]) Close() { p.watcher.Close() }

func (p *Pool[C]) pick(ctx context.Context, keyed bool, hash uint64) (conn *Conn[C], err error) {
	if !p.meter.On() {
		return p.choose(ctx, keyed, hash)
	}
	err = p.meter.Do(ctx, func(ctx context.Context) (err error) {
		conn, err = p.choose(ctx, keyed, hash)
		return err
	})
	return conn, err
}

func (p *Pool[C]) choose(ctx context.Context, keyed bool, hash uint64) (*Conn[C], error) {
	for failures := 0; ; {
		m, err := p.live(ctx)
		if err != nil {
			return nil, err
		}
		var conn *Conn[C]
		if keyed {
			conn = m.byHash(hash)
		} else {
			conn = m.byTurn(&p.calls)
		}
		if !conn.acquire() {
			continue // it left, so there is a newer list
		}
		if conn.dialed.Load() {
			return conn, nil
		}
		if err = conn.connect(ctx); err == nil {
			return conn, nil
		}
		conn.Release()
		if failures++; ctx.Err() != nil || failures >= min(maxAttempts, len(m.conns)) {
			return nil, err
		}
	}
}

// live returns a list that is not empty. It asks Redis before it gives up, so
// that a call made right after the first registration finds it.
func (p *Pool[C]) live(ctx context.Context) (*members[C], error) {
	if m := p.members.Load(); len(m.conns) > 0 {
		return m, nil
	}
	err := p.watcher.refresh(ctx)
	switch m := p.members.Load(); {
	case len(m.conns) > 0:
		return m, nil
	case err == nil:
		return nil, fmt.Errorf("%w of %s", ErrNoInstances, p.watcher.service)
	case errors.Is(err, hub.ErrUnavailable):
		return nil, fmt.Errorf("%w is known: %w", ErrNoInstances, err)
	}
	return nil, err
}

// byTurn passes over shunned instances, unless all are.
func (m *members[C]) byTurn(calls *atomic.Uint64) *Conn[C] {
	var turn int
	for range maxAttempts {
		if turn = m.turn(calls.Add(1)); !m.conns[turn].isShunned() {
			return m.conns[turn]
		}
	}
	// Turns could take long to get past a heavy instance.
	return m.byHash(rand.Uint64())
}

// byHash passes over shunned instances, unless all are.
func (m *members[C]) byHash(hash uint64) *Conn[C] {
	if i := m.owner(hash, func(i int) bool { return m.conns[i].isShunned() }); i >= 0 {
		return m.conns[i]
	}
	return m.conns[m.owner(hash, func(int) bool { return false })]
}

func (p *Pool[C]) follow(instances []Instance) {
	leaving := map[string]*Conn[C]{}
	for _, conn := range p.members.Load().conns {
		leaving[conn.instance.ID] = conn
	}
	conns := make([]*Conn[C], len(instances))
	for i, instance := range instances {
		if conn := leaving[instance.ID]; conn != nil && sameEndpoint(conn.instance, instance) {
			conns[i] = conn
			delete(leaving, instance.ID)
		} else {
			conns[i] = &Conn[C]{pool: p, instance: instance}
		}
	}
	p.members.Store(&members[C]{newBalancer(instances), conns})
	for _, conn := range leaving {
		conn.retire()
	}
}

// drain retires every client and waits for those that can be closed now.
func (p *Pool[C]) drain() {
	p.follow(nil)
	p.closing.Lock()
	defer p.closing.Unlock()
}
