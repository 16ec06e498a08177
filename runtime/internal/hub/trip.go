package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// trip is one round trip to a node: a pipeline of the commands of every Batcher that had requests.
type trip struct {
	batches                  []cargo
	callers, requests, bytes int
	deadline                 time.Duration // counts from the first request, so that queueing is inside the timeout
	overdue                  bool          // it has been held back for long enough
	worker                   *worker

	done     chan struct{}
	timedOut bool  // if so the worker may still be writing to panicked and the batches
	panicked error // fails all batches

	oneBatch [1]cargo
}

// cargo is a batch without its types.
type cargo interface {
	build(commands []Command) []Command
	read(replies []Reply) []Reply
}

func (t *trip) full() bool { return t.requests == maxBatch || t.bytes >= maxBatchBytes }

// wait returns nil once the batches have their results.
func (t *trip) wait(ctx context.Context) error {
	if ended := ctx.Done(); ended == nil {
		<-t.done
	} else {
		select {
		case <-t.done:
		case <-ended:
			return ctx.Err()
		}
	}
	if t.timedOut {
		return errTimeout
	}
	return t.panicked
}

// send makes the round trip on w's goroutine.
func (t *trip) send(w *worker, node *Node) {
	defer func() {
		// No caller's recover can reach this goroutine, and the client's hooks run on it.
		if p := recover(); p != nil {
			t.panicked = fmt.Errorf("rediskit: panic in a round trip: %v", p)
		}
		clear(w.commands)
		clear(w.replies)
	}()
	w.commands = w.commands[:0]
	for _, b := range t.batches {
		w.commands = b.build(w.commands)
	}
	w.replies = slices.Grow(w.replies[:0], len(w.commands))[:len(w.commands)]
	node.hub.exchange(w.ctx, w.commands, w.replies)

	for i := range w.replies {
		if err := w.replies[i].err; err != nil && w.ctx.Err() == nil && errors.Is(err, ErrUnavailable) {
			node.suspect(err)
		}
	}
	replies := w.replies
	for _, b := range t.batches {
		replies = b.read(replies)
	}
}
