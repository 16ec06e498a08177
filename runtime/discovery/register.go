package discovery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const (
	defaultLease  = 10 * time.Second
	minLease      = 100 * time.Millisecond
	beatsPerLease = 4
	// afterlife is how long a list outlasts its last lease, and a tombstone its entry.
	afterlife = 5 * time.Minute
)

var eventHeartbeat = hub.Event{Kind: "discovery.heartbeat", Level: slog.LevelWarn, Message: "an instance could not renew its registration"}

// Option changes a default of [Register].
type Option func(*Registration)

// WithLease sets how long an instance that dies can stay listed: 10 s
// by default. It is renewed four times as often.
func WithLease(lease time.Duration) Option { return func(r *Registration) { r.lease = lease } }

// Registration keeps an instance listed until it is closed.
type Registration struct {
	hub     *hub.Hub
	service string
	lease   time.Duration
	beat    hub.Command
	leave   hub.Command
	hold    *lease.Hold
}

// Register lists an instance until the registration or the Kit is closed; ctx
// bounds only the first attempt. If Redis is down Register still succeeds, and
// the instance is listed once Redis is back.
func Register(ctx context.Context, kit *rediskit.Kit, instance Instance, opts ...Option) (*Registration, error) {
	h, list, err := locate(kit, instance.Service)
	if err != nil {
		return nil, err
	}
	r := &Registration{hub: h, service: instance.Service, lease: defaultLease}
	for _, opt := range opts {
		opt(r)
	}
	if err := r.prepare(list, instance); err != nil {
		return nil, fmt.Errorf("discovery: cannot register with %s: %w", r.service, err)
	}
	if err := r.renew(ctx); err != nil && !errors.Is(err, hub.ErrUnavailable) {
		return nil, fmt.Errorf("discovery: cannot register with %s: %w", r.service, err)
	}
	r.hold = lease.Keep(r.lease/beatsPerLease, func() bool {
		_ = r.renew(context.Background()) // reported, and tried again at the next beat
		return true
	})
	if !registrationsOf(h).add(r) {
		return nil, errors.Join(ErrClosed, r.Close(ctx))
	}
	return r, nil
}

func (r *Registration) prepare(list string, instance Instance) error {
	instance.Addr = strings.TrimSpace(instance.Addr)
	instance.ID, instance.Weight = cmp.Or(instance.ID, instance.Addr), cmp.Or(instance.Weight, 1)
	if err := instance.check(); err != nil {
		return err
	}
	if r.lease < minLease {
		return fmt.Errorf("the lease is %v; it must be at least %v", r.lease, minLease)
	}
	e := entry{
		Version: formatVersion, Instance: instance, Token: lease.Token(),
		Since: r.hub.Node(list).Now().UnixMicro(), LeaseMS: r.lease.Milliseconds(),
	}
	member, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if len(member) > maxEntryBytes {
		return fmt.Errorf("the instance takes %d bytes with its Metadata; the limit is %d", len(member), maxEntryBytes)
	}
	keys := []string{list, list + ":left:" + e.Token}
	// Redis gets a little less, which leaves watchers time to notice within the lease.
	r.beat = beatScript.Command(keys, member, e.LeaseMS*9/10, (r.lease + afterlife).Milliseconds(), list)
	r.leave = leaveScript.Command(keys, member, e.Token, afterlife.Milliseconds(), list)
	return nil
}

func (r *Registration) renew(ctx context.Context) error {
	_, err := r.hub.Do(ctx, r.beat)
	if err != nil {
		r.hub.Report(eventHeartbeat, r.service, err)
	}
	return err
}

// Close takes the instance off the list. After an error it still leaves, when its lease ends.
func (r *Registration) Close(ctx context.Context) error {
	r.hold.Release()
	registrationsOf(r.hub).remove(r)
	// Shutdown code often holds a context that has ended already; the Kit's timeout still applies.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	if _, err := r.hub.Do(ctx, r.leave); err != nil {
		return fmt.Errorf("discovery: the instance stays listed with %s for up to %v: %w", r.service, r.lease, err)
	}
	return nil
}

// registrations holds a Kit's open registrations, to close them with it.
type registrations struct {
	hub *hub.Hub

	mu   sync.Mutex
	open map[*Registration]bool // nil once the Kit is closing
}

func registrationsOf(h *hub.Hub) *registrations {
	return hub.Shared(h, "", func() *registrations {
		rs := &registrations{hub: h, open: map[*Registration]bool{}}
		h.OnClose(rs.close)
		return rs
	})
}

func (rs *registrations) add(r *Registration) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.open == nil || !rs.hub.Go(func(context.Context) {}) {
		return false
	}
	rs.open[r] = true
	return true
}

func (rs *registrations) remove(r *Registration) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.open, r)
}

func (rs *registrations) close(ctx context.Context) error {
	rs.mu.Lock()
	open := rs.open
	rs.open = nil
	rs.mu.Unlock()
	results := make(chan error)
	for r := range open {
		go func() { results <- r.Close(ctx) }()
	}
	var errs []error
	for range open {
		errs = append(errs, <-results)
	}
	return errors.Join(errs...)
}
