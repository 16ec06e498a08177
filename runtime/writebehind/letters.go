package writebehind

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"
)

const letterFields = 6 // in the reply of letters.lua

// DeadLetter is a call that failed all its attempts.
type DeadLetter struct {
	// ID tells it from the queue's other letters.
	ID string
	// Method is the name of its method.
	Method string
	// Key is the key that orders it.
	Key string
	// Args holds its arguments by name.
	Args json.RawMessage
	// Error is the text of its last error.
	Error string
	// Time is when it became a dead letter, on Redis's clock.
	Time time.Time

	version string
}

// DeadLetters yields the dead letters that the queue has now, oldest first. An error ends the sequence.
func (q *Queue) DeadLetters(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		for from, last := "-", "+"; ; {
			reply, err := q.run(ctx, lettersScript, from, last)
			if err != nil {
				yield(DeadLetter{}, q.wrap(err))
			}
			if len(reply) <= 1 {
				return
			}
			if last == "+" {
				last = reply[0]
			}
			for f := range slices.Chunk(reply[1:], letterFields) {
				letter := DeadLetter{ID: f[0], version: f[1], Key: f[2], Method: f[3], Args: json.RawMessage(f[4]), Error: f[5], Time: timeOf(f[0])}
				if from = "(" + letter.ID; !yield(letter, nil) {
					return
				}
			}
		}
	}
}

// Replayed says what [Queue.Replay] did.
type Replayed struct {
	// Queued counts the letters that are back in the queue.
	Queued int
	// Superseded holds those that were dropped, since their key was written after them.
	Superseded []DeadLetter
	// Doubtful holds those that stay on the list, since a later write that named
	// its keys by a wildcard or a tag may have superseded them. Settle each with
	// [Queue.Requeue] or [Queue.Discard].
	Doubtful []DeadLetter
}

// Replay queues the dead letters again, oldest first, with fresh attempts. It
// skips and drops those that a later write to their key has superseded, and
// leaves those that one may have. At a letter that this build cannot read it
// stops with an error.
func (q *Queue) Replay(ctx context.Context) (done Replayed, err error) {
	defer q.wake()
	for letter, err := range q.DeadLetters(ctx) {
		if err != nil {
			return done, err
		}
		switch outcome, err := q.replay(ctx, letter, "replay"); {
		case err != nil:
			return done, q.wrap(fmt.Errorf("dead letter %s of %s: %w", letter.ID, letter.Method, err))
		case outcome == "queued":
			done.Queued++
		case outcome == "doubtful":
			done.Doubtful = append(done.Doubtful, letter)
		case outcome == "dropped":
			done.Superseded = append(done.Superseded, letter)
		}
	}
	return done, nil
}

// Requeue queues one dead letter again, also a doubtful one. It reports false if
// the letter is gone, or was dropped since a write to its own key has superseded it.
func (q *Queue) Requeue(ctx context.Context, letter DeadLetter) (bool, error) {
	defer q.wake()
	outcome, err := q.replay(ctx, letter, "requeue")
	return outcome == "queued", q.wrap(err)
}

func (q *Queue) replay(ctx context.Context, letter DeadLetter, verb string) (outcome string, err error) {
	s := q.methods.Load().sinks[letter.Method]
	if s == nil || letter.version != version {
		return "", fmt.Errorf("this instance does not know the method, or its format %s", letter.version)
	}
	calls, err := s.decode([]string{string(letter.Args)})
	if err != nil {
		return "", err
	}
	if s.kind == Adds {
		verb = "always"
	}
	err = calls.evict(ctx, func(ctx context.Context) error {
		reply, err := q.run(ctx, reviveScript, letter.ID, verb)
		if err == nil {
			outcome = reply[0]
		}
		return err
	})
	if outcome == "queued" {
		q.wrote.Store(true)
	}
	return outcome, err
}

// Discard drops a dead letter for good. It does nothing if the letter is gone.
func (q *Queue) Discard(ctx context.Context, letter DeadLetter) error {
	if timeOf(letter.ID).IsZero() {
		return q.wrap(fmt.Errorf("%q is not the ID of a dead letter", letter.ID))
	}
	_, err := q.run(ctx, reviveScript, letter.ID, "discard")
	return q.wrap(err)
}
