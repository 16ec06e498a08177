// Package idempotent runs a request at most once, however often and on however
// many instances it is repeated.
//
// Each request has a record in Redis under its id. A repeat of a success gets
// the stored result, a concurrent repeat waits for it, and a repeat of a failure
// runs again. When nobody can know how a call ended, repeats get [ErrUnknown]
// until [Method.Resolve] says.
package idempotent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// A concurrent repeat looks at the record after a pause that doubles between these.
const (
	firstPause   = 2 * time.Millisecond
	longestPause = 100 * time.Millisecond
)

// Method keeps the records of one method, whose result is an R that
// encoding/json carries whole. It is safe for concurrent use.
type Method[R any] struct {
	name      string
	cfg       Config
	leaseLife time.Duration

	hub     *hub.Hub
	records *records
	durable *durable.Checker
	effects *effect.Runner
	meter   hub.Meter

	recordPrefix, failuresPrefix string
	uncommitted                  sync.Map // inTransaction to record
}

// Request identifies one call.
type Request struct {
	// ID is the same for every repeat, and for no other request to the method.
	ID string
	// By is the caller, whose failures are counted if Config.MaxFailures is set.
	By string
	// Args are the call's arguments. A repeat must have the same ones, and the same By.
	Args []any
}

// New returns a method's records without waiting for Redis. Instances that give one name share them.
func New[R any](kit *rediskit.Kit, name string, cfg Config) (*Method[R], error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "idempotent", name); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	checker, err := durable.New(h, cfg.Durability, durable.Expiring)
	if err = errors.Join(cfg.check(), err); err != nil {
		return nil, fmt.Errorf("idempotent: %s: %w", name, err)
	}
	escaped := string(key.String(nil, name))
	return &Method[R]{
		name: name, cfg: cfg, leaseLife: leaseLife,
		hub: h, records: recordsOf(h), durable: checker, effects: effect.Of(h),
		meter:          h.Meter("idempotent", name, "call", cfg.policy()...),
		recordPrefix:   h.Prefix() + "~request:" + escaped + ":",
		failuresPrefix: h.Prefix() + "~failures:" + escaped + ":",
	}, nil
}

// Call runs do unless the request has run before. If Redis cannot be reached it
// does not run do, and the error matches rediskit.ErrUnavailable.
func (m *Method[R]) Call(ctx context.Context, req Request, do func(context.Context) (R, error)) (result R, err error) {
	m.meter.Run(ctx, func(ctx context.Context) observe.Outcome {
		ran := false
		result, err = m.call(ctx, req, func(ctx context.Context) (R, error) {
			ran = true
			return do(ctx)
		})
		if err == nil && !ran {
			return observe.Replayed
		}
		return hub.OutcomeOf(err)
	})
	return result, err
}

func (m *Method[R]) call(ctx context.Context, req Request, do func(context.Context) (R, error)) (result R, err error) {
	a, err := m.newAttempt(ctx, req)
	if err != nil {
		return result, err
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		rec, err := a.begin(ctx)
		switch {
		case err != nil:
			return result, m.wrap(err)
		case rec.owned:
			return a.run(ctx, do)
		case rec.args != a.args:
			return result, m.wrap(ErrMismatch)
		case rec.state == Unknown:
			return result, m.wrap(ErrUnknown)
		case rec.state == Succeeded:
			call.From(ctx).Record(call.Stored)
			return m.decode(rec.detail)
		}
		if !hub.Sleep(ctx, pause) {
			return result, ctx.Err()
		}
	}
}

func (m *Method[R]) newAttempt(ctx context.Context, req Request) (*attempt[R], error) {
	recordKey, err := m.recordKey(req.ID)
	if err != nil {
		return nil, err
	}
	info := call.From(ctx)
	if info.CommitUnseen() {
		return nil, m.wrap(ErrInTransaction)
	}
	args, ok := key.Digest(append([]any{req.By}, req.Args...)...)
	if !ok {
		return nil, fmt.Errorf("idempotent: %s: an argument holds a cycle, a function or hidden state, so a repeat could not be compared with it", m.name)
	}
	if err := m.durable.Check(ctx, recordKey); err != nil {
		return nil, m.wrap(err)
	}
	return &attempt[R]{method: m, key: recordKey, by: req.By, args: args, token: lease.Token(), tx: info.Tx}, nil
}

func (m *Method[R]) recordKey(id string) (string, error) {
	if id == "" {
		return "", m.wrap(ErrNoID)
	}
	return string(key.String([]byte(m.recordPrefix), id)), nil
}

func (m *Method[R]) wrap(err error) error { return fmt.Errorf("%w (%s)", err, m.name) }
