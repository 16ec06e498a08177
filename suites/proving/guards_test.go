//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// breaker fails one branch on one instance. That instance opens even without
// Redis, the other follows with it, and a sound branch is never refused.
func (f *fleet) breaker() workload {
	trip := func(ctx context.Context, branch string, mustOpen bool) error {
		for range 4 {
			switch err := f.a.bank.Call(ctx, branch, true); {
			case errors.Is(err, breaker.ErrOpen):
				return nil
			case !errors.Is(err, errBankDown):
				return errors.Join(errors.New("a failing call lost its error"), broken(err))
			}
		}
		if f.reliable || mustOpen && f.blackout.Load() {
			return errors.New("four failures did not open the breaker")
		}
		return degraded("failures were counted partly here and partly in Redis")
	}
	round := func(ctx context.Context, n int64) error {
		branch, blackout := strconv.FormatInt(n%8, 10), f.blackout.Load()
		err := join(broken(f.b.bank.Call(ctx, "sound", false)), f.a.bank.CallBreaker().ForceClosed(ctx, branch, 0))
		if err = join(err, trip(ctx, branch, blackout)); err != nil {
			return err
		}
		time.Sleep(pause)
		if state, err := f.b.bank.CallBreaker().State(ctx, branch); state != breaker.Open {
			return join(err, degraded("the other instance has not opened"))
		}
		return f.b.bank.CallBreaker().ForceClosed(ctx, branch, 0)
	}
	return workload{name: "breaker", round: round}
}

// fallback always has an answer for a call that always fails: a preset, or else the function's.
func (f *fleet) fallback() workload {
	return workload{name: "fallback", round: func(ctx context.Context, n int64) error {
		setErr := f.a.bank.SetQuoteFallback(ctx, n)
		quote, err := f.b.bank.Quote(ctx)
		switch {
		case err != nil:
			return broken(err)
		case quote == 0 || quote > n || f.reliable && quote != n:
			return fmt.Errorf("got the quote %d after presetting %d", quote, n)
		case quote != n:
			return join(setErr, degraded("an old preset"))
		}
		return setErr
	}}
}

// idempotent makes each request on one instance, and repeats it later on the other.
func (f *fleet) idempotent() workload {
	charges := &f.source.charges
	charge := func(ctx context.Context, on *instance, id int64) error {
		receipt, err := on.bank.Charge(ctx, "ann", id)
		if err == nil && receipt != id {
			return fmt.Errorf("request %d got the receipt %d", id, receipt)
		}
		return err
	}
	return (&journal{
		fleet: f, name: "idempotent", repeats: true, erase: charges.erase,
		write: func(ctx context.Context, id int64) error { return charge(ctx, f.a, id) },
		count: func(ctx context.Context, id int64) (int64, error) {
			err := charge(ctx, f.b, id)
			if errors.Is(err, idempotent.ErrUnknown) && !f.reliable {
				if err = f.b.bank.ResolveCharge(ctx, id, id, nil); errors.Is(err, idempotent.ErrNotUnknown) {
					err = rediskit.ErrUnavailable // its outcome arrived after all
				}
			}
			return charges.peek(id), err
		},
	}).workload()
}
