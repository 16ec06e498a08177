package writebehind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// noWait is the id with which overtake.lua only supersedes.
const noWait = "-"

// overtake is a request to overtake.lua, or its answer.
type overtake struct {
	key, id, mark string
	committed     bool
}

// Direct runs write, which goes straight to the sink, once the calls queued for
// its keys are applied; they would otherwise overwrite it later. If that cannot
// be made sure of, write does not run. Unless it fails, it supersedes the keys' dead letters.
func Direct[R any](ctx context.Context, q *Queue, keys []string, write func(context.Context) (R, error)) (result R, err error) {
	if q.flushing(ctx) {
		return write(ctx)
	}
	marks, err := q.overtake(ctx, keys, overtake{})
	if err != nil {
		q.restore(ctx, marks)
		return result, q.refuseDirect(ctx, err)
	}
	result, err = write(ctx)
	q.restoreIfFailed(ctx, marks, err)
	q.afterCommit(ctx, err, func() error { _, err := q.overtake(ctx, keys, overtake{committed: true}); return err })
	return result, err
}

// DirectWildcard is [DirectUnknown] for a write that also has keys which it never
// names. Unless it fails, it leaves all dead letters in doubt; see [Replayed].
func DirectWildcard[R any](ctx context.Context, q *Queue, keys func(R) []string, write func(context.Context) (R, error)) (R, error) {
	return DirectUnknown(ctx, q, keys, func(ctx context.Context) (R, error) {
		result, err := write(ctx)
		q.doubtLetters(ctx, err)
		return result, err
	})
}

func (q *Queue) doubtLetters(ctx context.Context, err error) {
	if q.flushing(ctx) || call.OutcomeOf(ctx, err) == call.Failed {
		return
	}
	if _, err := q.run(context.WithoutCancel(ctx), doubtScript); err != nil {
		q.hub.Report(eventFailed, q.name, err)
	}
}

// DirectUnknown is [Direct] for a write whose keys are not all known before it.
// It waits for the whole queue. keys, which may be nil, returns those known afterwards.
func DirectUnknown[R any](ctx context.Context, q *Queue, keys func(R) []string, write func(context.Context) (R, error)) (result R, err error) {
	if q.flushing(ctx) {
		return write(ctx)
	}
	if _, _, err := q.outwait(ctx, q.patienceOf(ctx)); err != nil {
		return result, q.refuseDirect(ctx, err)
	}
	result, err = write(ctx)
	if keys != nil && call.OutcomeOf(ctx, err) != call.Failed {
		q.supersede(ctx, keys(result))
	}
	q.afterCommit(ctx, err, func() error { _, _, err := q.outwait(ctx, q.patience); return err })
	return result, err
}

// supersede takes the dead letters of keys that a write has changed, or will have if its transaction commits.
func (q *Queue) supersede(ctx context.Context, keys []string) {
	take := func(committed bool) []any {
		marks, err := q.overtake(context.WithoutCancel(ctx), keys, overtake{id: noWait, committed: committed})
		if err != nil {
			q.hub.Report(eventFailed, q.name, err)
		}
		return marks
	}
	tx := call.From(ctx).Tx
	marks := take(tx == nil)
	tx.OnEnd(func(outcome call.Outcome) {
		if outcome == call.Failed {
			q.restore(ctx, marks)
		} else {
			take(true)
		}
	})
}

// afterCommit waits again once a direct write has committed. A call that was
// queued during it may have reached the sink first, and until that call leaves
// the queue, reads would show its older value.
func (q *Queue) afterCommit(ctx context.Context, err error, wait func() error) {
	settle := func(outcome call.Outcome) {
		if outcome != call.Succeeded {
			return
		}
		if err := wait(); err != nil && ctx.Err() == nil {
			q.hub.Report(eventFailed, q.name, err)
		}
	}
	// In a transaction with no end in sight, the flush could be waiting for its locks.
	if info := call.From(ctx); err == nil && !info.Tx.OnEnd(settle) && !info.Bound {
		settle(call.Succeeded)
	}
}

// patienceOf is short in a transaction, whose own locks may be what holds the
// flush up. It still leaves time for another instance to take over from a dead flusher.
func (q *Queue) patienceOf(ctx context.Context) time.Duration {
	if call.From(ctx).InTransaction() {
		return min(q.patience, 2*q.lease)
	}
	return q.patience
}

func (q *Queue) refuseDirect(ctx context.Context, err error) error {
	if errors.Is(err, ErrStuck) && call.From(ctx).InTransaction() {
		err = fmt.Errorf("%w; the flush may need this transaction's locks or connection, so roll back and try again", err)
	}
	return q.wrap(fmt.Errorf("the write was not made, since queued calls could overwrite it: %w", err))
}

// overtake waits for the keys' calls, and returns the marks that it took from replayable as restore.lua takes them.
func (q *Queue) overtake(ctx context.Context, keys []string, how overtake) (marks []any, err error) {
	waiting := make([]overtake, len(keys))
	for i, key := range keys {
		waiting[i] = overtake{key: key, id: how.id, committed: how.committed}
	}
	ask := func() (left bool, err error) {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		// A mark that was taken must be heard of, or it could not be put back.
		results := q.overtakes.DoAll(context.WithoutCancel(ctx), waiting)
		for i, result := range results {
			if waiting[i].id = result.Value.id; result.Value.mark != "" {
				marks = append(marks, waiting[i].key, result.Value.mark)
			}
		}
		waiting = slices.DeleteFunc(waiting, func(o overtake) bool { return o.id == "" })
		return len(waiting) > 0, hub.FirstError(results)
	}
	if left, err := ask(); err != nil || !left {
		return marks, err
	}
	err = q.poll(ctx, q.patienceOf(ctx), func() (string, error) {
		if left, err := ask(); err != nil || !left {
			return "", err
		}
		status, err := q.status(ctx)
		return "behind " + status.first, err
	})
	return marks, err
}

// restoreIfFailed keeps dead letters replayable after a write that changed
// nothing. The outage that killed them often fails direct writes too.
func (q *Queue) restoreIfFailed(ctx context.Context, marks []any, err error) {
	switch {
	case len(marks) == 0:
	case call.OutcomeOf(ctx, err) == call.Failed:
		q.restore(ctx, marks)
	default:
		call.From(ctx).Tx.OnEnd(func(outcome call.Outcome) {
			if outcome == call.Failed {
				q.restore(ctx, marks)
			}
		})
	}
}

func (q *Queue) restore(ctx context.Context, marks []any) {
	if len(marks) == 0 {
		return
	}
	if _, err := q.run(context.WithoutCancel(ctx), restoreScript, marks...); err != nil {
		q.hub.Report(eventFailed, q.name, err)
	}
}

func (q *Queue) buildOvertake(writes []overtake) hub.Command {
	command := q.begin(overtakeScript, replayableKey, 3*len(writes))
	for i := range writes {
		command.Args = append(command.Args, &writes[i].key, &writes[i].id, writes[i].committed)
	}
	return command
}

func readOvertake(reply hub.Reply, _, answers []overtake) error {
	if len(reply.Strings) != 2*len(answers) {
		return fmt.Errorf("writebehind: %d answers to %d requests", len(reply.Strings)/2, len(answers))
	}
	for i := range answers {
		answers[i] = overtake{id: reply.Strings[2*i], mark: reply.Strings[2*i+1]}
	}
	return nil
}
