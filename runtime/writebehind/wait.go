package writebehind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const maxPoll = 100 * time.Millisecond

// Status is the size of a queue.
type Status struct {
	// Queued counts the calls that wait to be applied.
	Queued int
	// Dead counts the dead letters.
	Dead int
	// Oldest is when the oldest queued call was queued, on Redis's clock. It is zero if there is none.
	Oldest time.Time

	first, last string
}

// Status returns the queue's size across all instances.
func (q *Queue) Status(ctx context.Context) (Status, error) {
	s, err := q.status(ctx)
	return s, q.wrap(err)
}

func (q *Queue) status(ctx context.Context) (Status, error) {
	reply, err := q.run(ctx, statusScript)
	if err != nil {
		return Status{}, err
	}
	s := Status{first: reply[0], last: reply[1], Oldest: timeOf(reply[0])}
	s.Queued, _ = strconv.Atoi(reply[2])
	s.Dead, _ = strconv.Atoi(reply[3])
	return s, nil
}

// Flush returns once every call that any instance queued before has left the
// queue. If some became dead letters, the error matches [ErrDeadLetters].
func (q *Queue) Flush(ctx context.Context) error { return q.flush(ctx, math.MaxInt64) }

func (q *Queue) flush(ctx context.Context, patience time.Duration) error {
	before, after, err := q.outwait(ctx, patience)
	switch {
	case err != nil && after.Queued > 0:
		err = fmt.Errorf("%d calls are still queued: %w", after.Queued, err)
	case err == nil && after.Dead > before.Dead:
		err = fmt.Errorf("%w: %d of them", ErrDeadLetters, after.Dead-before.Dead)
	}
	return q.wrap(err)
}

func (q *Queue) drain(ctx context.Context) error {
	if !q.wrote.Load() {
		return nil
	}
	return q.flush(ctx, q.patience)
}

// outwait waits for the calls that are queued now.
func (q *Queue) outwait(ctx context.Context, patience time.Duration) (before, after Status, err error) {
	if before, err = q.status(ctx); err != nil || before.Queued == 0 {
		return before, before, err
	}
	after = before
	err = q.poll(ctx, patience, func() (string, error) {
		now, err := q.status(ctx)
		if err != nil {
			return "", err
		}
		if after = now; now.first == "" || compareIDs(now.first, before.last) > 0 {
			return "", nil
		}
		return now.first, nil
	})
	return before, after, err
}

// poll hurries the flusher until obstacle returns "". It gives up if the obstacle stays the same for too long.
func (q *Queue) poll(ctx context.Context, patience time.Duration, obstacle func() (string, error)) error {
	var previous string
	for pause, since := time.Millisecond, hub.Uptime(); ; pause = min(pause*3/2, maxPoll) {
		q.wake()
		hub.Sleep(ctx, pause)
		current, err := obstacle()
		switch {
		case err != nil || current == "":
			return err
		case current != previous:
			previous, since = current, hub.Uptime()
		case hub.Uptime()-since > patience:
			return fmt.Errorf("%w: none in %v", ErrStuck, patience)
		}
	}
}

// Flush flushes several queues, as [Queue.Flush] does.
func Flush(ctx context.Context, queues ...*Queue) error {
	var errs []error
	for _, q := range queues {
		errs = append(errs, q.Flush(ctx))
	}
	return errors.Join(errs...)
}

// compareIDs orders stream ids, which are two decimals without leading zeros.
func compareIDs(a, b string) int {
	aTime, aCount, _ := strings.Cut(a, "-")
	bTime, bCount, _ := strings.Cut(b, "-")
	return cmp.Or(len(aTime)-len(bTime), strings.Compare(aTime, bTime), len(aCount)-len(bCount), strings.Compare(aCount, bCount))
}

func timeOf(id string) time.Time {
	text, _, _ := strings.Cut(id, "-")
	milliseconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}
