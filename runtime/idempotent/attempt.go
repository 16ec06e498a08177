package idempotent

import (
	"context"
	"errors"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

// attempt is one call's dealings with its record.
type attempt[R any] struct {
	method               *Method[R]
	key, by, args, token string
	tx                   *call.Tx
}

// inTransaction names a request that has succeeded in a transaction which is still open.
type inTransaction struct {
	tx  *call.Tx
	key string
}

// begin returns the record, which is owned and processing if this call is to run.
func (a *attempt[R]) begin(ctx context.Context) (record, error) {
	m := a.method
	if a.tx != nil {
		// Waiting for the record would be waiting for the caller's own commit.
		if rec, ok := m.uncommitted.Load(inTransaction{a.tx.Outermost(), a.key}); ok {
			return rec.(record), nil
		}
	}
	if err := ctx.Err(); err != nil {
		return record{}, err
	}
	first := Processing
	if m.cfg.countsFailures() {
		first = Pending
	}
	rec, err := m.records.write.do(ctx, a.change(first, ""))
	accepted := rec.owned
	if accepted && first == Pending {
		if err = m.checkFailures(ctx, a.by); err == nil {
			rec, err = m.records.hold.do(ctx, a.change(Processing, ""))
		}
	}
	if err != nil && (accepted || !errors.Is(err, hub.ErrDown) && !errors.Is(err, errForeign)) {
		a.withdraw(err)
	}
	return rec, err
}

// withdraw records that the call never ran, in case Redis has its claim or has yet to get it.
func (a *attempt[R]) withdraw(cause error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if !errors.Is(cause, ErrTooManyFailures) {
		cancel() // the caller has waited long enough, so it goes on in the background
	}
	a.send(ctx, a.change(Failed, describe(cause)), false)
}

func (a *attempt[R]) run(ctx context.Context, do func(context.Context) (R, error)) (result R, err error) {
	m := a.method
	hold := lease.Keep(m.leaseLife/5, a.renew)
	end, blame := a.change(Unknown, "the call panicked"), false
	defer func() { a.finish(ctx, hold, end, blame) }()

	result, err = do(ctx)
	call.From(ctx).Record(call.Inner)
	switch state := stateAfter(ctx, err); state {
	case Succeeded:
		end = a.change(state, m.encode(&result))
	default:
		end = a.change(state, describe(err))
		blame = state == Failed && m.cfg.countsFailures() && !errors.Is(err, call.ErrRefused) && !errors.Is(err, hub.ErrDown)
	}
	return result, err
}

func (a *attempt[R]) renew() bool {
	rec, err := a.method.records.hold.do(context.Background(), a.change(Processing, ""))
	return err != nil || rec.owned
}

// finish records the call's end. A success in a transaction waits for the commit.
func (a *attempt[R]) finish(ctx context.Context, hold *lease.Hold, end change, blame bool) {
	if end.state == Succeeded && a.tx != nil && a.awaitCommit(hold, end) {
		return
	}
	hold.Release()
	switch {
	case ctx.Err() != nil:
		ctx = context.Background() // so that the caller can resolve the request as soon as it has the error
	case a.tx != nil:
		ctx = call.With(ctx, func(i *call.Info) { *i = call.Info{} }) // no commit is waited for
	}
	a.send(ctx, end, blame)
}

func (a *attempt[R]) awaitCommit(hold *lease.Hold, end change) bool {
	uncommitted, id := &a.method.uncommitted, inTransaction{a.tx.Outermost(), a.key}
	uncommitted.Store(id, record{state: Succeeded, args: a.args, detail: end.detail})
	waits := a.tx.OnEnd(func(outcome call.Outcome) {
		defer uncommitted.Delete(id)
		if outcome != call.Succeeded {
			// A rollback undoes only what the call did in the database.
			end = a.change(Unknown, "the call succeeded, but its transaction did not")
		}
		hold.Release()
		a.send(context.Background(), end, false)
	})
	if !waits {
		uncommitted.Delete(id)
	}
	return waits
}

// send writes the end of the call, and keeps trying while Redis is unavailable.
func (a *attempt[R]) send(ctx context.Context, end change, blame bool) {
	m := a.method
	m.effects.Run(ctx, effect.Write{Subject: m.name, Step: true, Key: a.key + a.token, Size: len(end.detail), Send: func(ctx context.Context) error {
		// The failure first, so that a repeat which waits for the record finds it counted.
		if blame {
			if _, err := m.countFailures(ctx, a.by, a.token); err != nil && (ctx.Err() != nil || errors.Is(err, hub.ErrUnavailable)) {
				return err
			}
		}
		_, err := m.records.write.do(ctx, end)
		return err
	}})
}

func (a *attempt[R]) change(to State, detail string) change {
	m := a.method
	return change{key: a.key, token: a.token, args: a.args, state: to, detail: detail, lease: m.leaseLife, life: m.cfg.life(to)}
}

// stateAfter judges the error of a call with ctx.
func stateAfter(ctx context.Context, err error) State {
	switch {
	case err == nil:
		return Succeeded
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), errors.Is(err, ErrUnknown):
		return Unknown
	case errors.Is(err, call.ErrRefused), errors.Is(err, hub.ErrDown):
		return Failed
	case ctx.Err() != nil, errors.Is(err, hub.ErrUnavailable), call.MayHaveRun(err):
		return Unknown
	}
	return Failed
}

// describe is the part of an error that a record keeps.
func describe(err error) string { return fmt.Sprintf("%.500v", err) }
