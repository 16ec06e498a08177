package bloom

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	// maxAdd is the most keys in one change. With changeWeight, which makes a
	// batch of such changes full early, it keeps a script's run short.
	maxAdd       = 1024
	changeWeight = 128
	retryPause   = 200 * time.Millisecond
)

// change is one request to write.lua: keys to add, what to do with an intent, or both.
type change struct {
	hashes      []byte
	verb, token string
}

// Write adds keys and then runs write, which creates their rows. If the keys
// cannot be added it returns why, and write does not run.
func Write[K, R any](ctx context.Context, f *Filter[K], keys []K, write func(context.Context) (R, error)) (result R, err error) {
	hashes := f.hashes(keys)
	if err := f.adds.Do(ctx, func(ctx context.Context) error { return f.add(ctx, hashes) }); err != nil {
		return result, f.refusal(err)
	}
	defer f.keepAdding(ctx, hashes)()
	return write(ctx)
}

// keepAdding keeps hashes in the logs, where a rebuild that cannot see their
// rows yet finds them, until done is called and any transaction has ended.
func (f *Filter[K]) keepAdding(ctx context.Context, hashes []byte) (done func()) {
	hold := lease.Keep(f.keep/3, func() bool {
		f.reportFailure(f.add(context.Background(), hashes))
		return true
	})
	if call.From(ctx).Tx.OnEnd(func(call.Outcome) { hold.Release() }) {
		return func() {}
	}
	return hold.Release
}

// WriteUnknown is [Write] for keys that write may assign, as through a pointer.
// It records an intent, runs write and adds the keys, also after an error. If
// write panics, times out or is cancelled, its row may exist under a key that
// nobody knows: the intent lapses, and the filter is off until the next rebuild.
func WriteUnknown[K, R any](ctx context.Context, f *Filter[K], keys func(R) []K, write func(context.Context) (R, error)) (R, error) {
	return WriteResult(ctx, f, func(error) bool { return true }, keys, write)
}

// WriteResult is [WriteUnknown] for keys that only write's result tells, such as
// ids that the database assigns. An error may come in place of the key of a row
// that was written, so the intent also lapses after one, unless it is known to
// mean that nothing was: a broken constraint, a refusal by the kit, or one that
// the optional rejected accepts.
func WriteResult[K, R any](ctx context.Context, f *Filter[K], rejected func(error) bool, keys func(R) []K, write func(context.Context) (R, error)) (result R, err error) {
	intent := f.intents.Begin(ctx)
	token, hold, err := f.open(ctx)
	intent.End(hub.OutcomeOf(err))
	if err != nil {
		return result, err
	}
	defer hold.Release()
	result, err = write(ctx)
	hold.Release()
	hashes := f.hashes(keys(result))
	if call.From(ctx).Tx != nil {
		f.keepAdding(ctx, hashes)()
	}
	if f.accountedFor(ctx, err, rejected) {
		add := func(ctx context.Context) error { return f.close(ctx, token, hashes) }
		if failure := f.adds.Do(context.WithoutCancel(ctx), add); failure != nil {
			f.reportFailure(failure)
			f.closeLater(token, hashes)
		}
	}
	return result, err
}

// accountedFor reports whether a write that ended with err has left no row under an unknown key.
func (f *Filter[K]) accountedFor(ctx context.Context, err error, rejected func(error) bool) bool {
	if outcome := call.OutcomeOf(ctx, err); outcome != call.Failed {
		return outcome == call.Succeeded
	}
	if rejected != nil && rejected(err) || call.IsRejection(err) || errors.Is(err, call.ErrRefused) {
		return true
	}
	f.hub.Report(eventOff, f.name, fmt.Errorf("a write failed and may have left a row; if this error never does, list it in rejected=: %w", err))
	return false
}

// open records an intent, and renews it until the hold is released.
func (f *Filter[K]) open(ctx context.Context) (token string, hold *lease.Hold, err error) {
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	token = lease.Token()
	// An intent whose caller left before the reply would have to be closed blindly.
	if _, err := f.changes.Do(context.WithoutCancel(ctx), change{verb: "open", token: token}); err != nil {
		if !errors.Is(err, hub.ErrDown) {
			f.closeLater(token, nil)
		}
		return "", nil, f.refusal(err)
	}
	return token, lease.Keep(f.lapse/4, func() bool {
		_, err := f.changes.Do(context.Background(), change{verb: "renew", token: token})
		f.reportFailure(err)
		return true
	}), nil
}

func (f *Filter[K]) add(ctx context.Context, hashes []byte) error {
	for piece := range slices.Chunk(hashes, maxAdd*hashSize) {
		if _, err := f.changes.Do(ctx, change{hashes: piece}); err != nil {
			return err
		}
	}
	return nil
}

func (f *Filter[K]) close(ctx context.Context, token string, hashes []byte) error {
	last := max(len(hashes)-maxAdd*hashSize, 0)
	if err := f.add(ctx, hashes[:last]); err != nil {
		return err
	}
	_, err := f.changes.Do(ctx, change{hashes[last:], "close", token})
	return err
}

// closeLater retries for as long as Redis is unavailable. No new intents open meanwhile, so few pile up.
func (f *Filter[K]) closeLater(token string, hashes []byte) {
	f.hub.Go(func(ctx context.Context) {
		for hub.Sleep(ctx, retryPause) && errors.Is(f.close(ctx, token, hashes), hub.ErrUnavailable) {
		}
	})
}

func (f *Filter[K]) refusal(err error) error {
	return fmt.Errorf("bloom: %s: the write was not made, since the filter cannot record it: %w", f.name, err)
}

func (f *Filter[K]) reportFailure(err error) {
	if err != nil {
		f.hub.Report(eventFailed, f.name, err)
	}
}

func (f *Filter[K]) buildChanges(changes []change) hub.Command {
	hashes := slices.Clip(changes[0].hashes)
	for _, c := range changes[1:] {
		hashes = append(hashes, c.hashes...)
	}
	command := writeScript.Command(f.keys, hashes, f.keep.Milliseconds())
	for i := range changes {
		if c := &changes[i]; c.verb != "" {
			command.Args = append(command.Args, &c.verb, &c.token)
		}
	}
	return command
}
