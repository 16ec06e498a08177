package call

import (
	"context"
	"sync"
)

// Tx collects the work that waits for a transaction to end.
type Tx struct {
	outer *Tx

	mu      sync.Mutex
	ended   bool
	settles []func(Outcome)
	effects []func()
}

// Transact runs body as a transaction. One inside another ends with the outermost.
func Transact(ctx context.Context, body func(context.Context) error) error {
	tx := &Tx{outer: From(ctx).Tx}
	outcome := Uncertain
	defer func() { tx.end(outcome) }()
	err := body(With(ctx, func(i *Info) { i.Tx = tx }))
	outcome = OutcomeOf(ctx, err)
	return err
}

func (t *Tx) open() bool { return t.ifOpen(func(*Tx) {}) }

// ifOpen calls do, under its lock, with the innermost transaction that has not ended.
func (t *Tx) ifOpen(do func(*Tx)) bool {
	for ; t != nil; t = t.outer {
		t.mu.Lock()
		open := !t.ended
		if open {
			do(t)
		}
		t.mu.Unlock()
		if open {
			return true
		}
	}
	return false
}

// OnEnd has settle called when the transaction ends, however it does. It reports
// false, and does nothing, if t is nil or has ended.
func (t *Tx) OnEnd(settle func(Outcome)) bool {
	return t.ifOpen(func(t *Tx) { t.settles = append(t.settles, settle) })
}

// OnCommit has effect called if the transaction succeeds, after all that OnEnd
// added and in order. It reports false, and does nothing, if t is nil or has ended.
func (t *Tx) OnCommit(effect func()) bool {
	return t.ifOpen(func(t *Tx) { t.effects = append(t.effects, effect) })
}

func (t *Tx) end(outcome Outcome) {
	t.mu.Lock()
	t.ended = true
	settles, effects := t.settles, t.effects
	t.settles, t.effects = nil, nil
	t.mu.Unlock()
	if outcome != Succeeded {
		effects = nil
	}

	handedOn := t.outer.ifOpen(func(outer *Tx) {
		for _, settle := range settles {
			outer.settles = append(outer.settles, func(last Outcome) { settle(min(outcome, last)) })
		}
		outer.effects = append(outer.effects, effects...)
	})
	if handedOn {
		return
	}
	// Together, so that the batcher makes one round trip of them.
	var settling sync.WaitGroup
	for _, settle := range settles {
		settling.Go(func() { settle(outcome) })
	}
	settling.Wait()
	for _, effect := range effects {
		effect()
	}
}

// Outermost returns the transaction with which t ends, or nil if t is nil.
func (t *Tx) Outermost() *Tx {
	for t != nil && t.outer != nil {
		t = t.outer
	}
	return t
}
