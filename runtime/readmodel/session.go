package readmodel

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

var (
	//go:embed claim.lua
	claimSource string
	claimScript = hub.NewScript(claimSource).Repeatable()
)

const checkpointFormat = 1

// checkpoint is how far a feed has come. It is stored only after the rows that it covers.
type checkpoint struct {
	Format int    `json:"format"`
	Feed   string `json:"feed"`
	Schema string `json:"schema"`
	// Cursor is the source's own mark. It is bytes because JSON would mend invalid UTF-8.
	Cursor []byte `json:"cursor"`
	// Position counts the log's changes up to the cursor.
	Position uint64 `json:"position"`
	// Steps has the last step of each partition. One that is now behind has lost data.
	Steps []uint64 `json:"steps"`
	// Full and Polled are when the last full and incremental syncs began.
	Full   time.Time     `json:"full,omitzero"`
	Polled time.Time     `json:"polled,omitzero"`
	Saved  time.Time     `json:"saved"`
	Lag    time.Duration `json:"lag"`
}

// session is a leader's hold on all partitions. It ends when one of them refuses a step.
type session[K comparable, T any] struct {
	*feed[K, T]
	owner      string
	steps      []uint64    // the last step of each partition
	applied    []uint64    // the position of each partition's last change, when the session began
	sync       uint64      // the number of the last full sync
	unsynced   []partition // those that no full sync has begun in
	audited    []string    // the cursor of the audit in each ledger
	caughtUp   time.Time   // all that the database had committed by then is applied
	doubted    moment      // rows in doubt by then are settled next
	checkpoint checkpoint
	// unusable is why the model must be rebuilt, or nil if the checkpoint holds.
	unusable error
}

func (f *feed[K, T]) open(ctx context.Context) (*session[K, T], error) {
	s := &session[K, T]{feed: f, owner: lease.Token(), audited: make([]string, len(f.partitions))}
	claims := make([]hub.Command, len(f.partitions))
	for i, p := range f.partitions {
		claims[i] = claimScript.Command([]string{p.ledger}, s.owner)
		claims[i].Flat = true
	}
	results := f.hub.DoAll(ctx, claims)
	if err := hub.FirstError(results); err != nil {
		return nil, err
	}
	// Still leading after the claims, so any successor's claims come after them.
	if err := f.lead(ctx, f.config.Takeover); err != nil {
		return nil, err
	}
	for i, result := range results {
		fields := result.Value.Strings
		s.steps, s.applied = append(s.steps, number(fields[0])), append(s.applied, number(fields[1]))
		if s.sync = max(s.sync, number(fields[2])); fields[2] == "" {
			s.unsynced = append(s.unsynced, f.partitions[i])
		}
	}
	s.unusable = s.resume(results[0].Value.Strings[3])
	return s, nil
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64) // a missing field is zero
	return n
}

func (s *session[K, T]) resume(stored string) error {
	var c checkpoint
	switch {
	case json.Unmarshal([]byte(stored), &c) != nil || c.Format != checkpointFormat:
		return errors.New("there is no checkpoint")
	case c.Feed != s.kind:
		return errors.New("another kind of feed filled it")
	case c.Schema != s.fingerprint() || len(c.Steps) != len(s.steps):
		return errors.New("its columns or indexes have changed")
	}
	for i, step := range c.Steps {
		if s.steps[i] < step {
			return errors.New("a part of it is gone from Redis")
		}
	}
	s.checkpoint = c
	return nil
}

// reset forgets the checkpoint, so that a rebuild which is cut short starts again.
func (s *session[K, T]) reset(ctx context.Context, why error) error {
	s.hub.Report(eventRebuild, s.name, why)
	s.checkpoint = checkpoint{Format: checkpointFormat, Feed: s.kind, Schema: s.fingerprint(), Position: slices.Max(s.applied)}
	if err := s.note(ctx, "~checkpoint", ""); err != nil {
		return err
	}
	return s.write(ctx, nil, true) // the loss of a partition without steps would not show
}

// save stores the checkpoint.
func (s *session[K, T]) save(ctx context.Context) error {
	s.checkpoint.Steps, s.checkpoint.Saved = s.steps, time.Now().UTC()
	text, err := json.Marshal(s.checkpoint)
	if err != nil {
		return err
	}
	return s.note(ctx, "~checkpoint", text, "~problem", "")
}

// note sets fields of the first partition's ledger.
func (s *session[K, T]) note(ctx context.Context, notes ...any) error {
	return s.take(ctx, []hub.Command{s.nextStep(0, notes, nil)})
}

// write makes a step for each batch of a partition's writes. With everywhere it makes one even for none.
func (s *session[K, T]) write(ctx context.Context, writes []write, everywhere bool, notes ...any) error {
	shares := make([][]write, len(s.partitions))
	if len(shares) == 1 {
		shares[0] = writes
	} else {
		for _, w := range writes {
			shares[w.partition] = append(shares[w.partition], w)
		}
	}
	var steps []hub.Command
	for p, share := range shares {
		if everywhere && len(share) == 0 {
			steps = append(steps, s.nextStep(p, notes, nil))
		}
		for batch := range slices.Chunk(share, batchRows) {
			steps = append(steps, s.nextStep(p, notes, batch))
		}
	}
	return s.take(ctx, steps)
}

func (s *session[K, T]) nextStep(p int, notes []any, writes []write) hub.Command {
	s.steps[p]++
	args := append([]any{s.owner, s.steps[p]}, notes...)
	if n := len(writes); n > 0 && writes[n-1].position > 0 {
		args = append(args, "~position", writes[n-1].position)
	}
	return s.writeCommand(p, args, writes)
}

// take sends steps until each has an answer. The script makes a step at most once.
func (s *session[K, T]) take(ctx context.Context, steps []hub.Command) error {
	return s.persist(ctx, func() (err error) {
		var unanswered []hub.Command
		for i, result := range s.hub.DoAll(ctx, steps) {
			switch {
			case errors.Is(result.Err, hub.ErrUnavailable):
				unanswered, err = append(unanswered, steps[i]), result.Err
			case result.Err != nil:
				return result.Err
			case result.Value.Value == int64(1):
			case err != nil: // it may have come before its turn
				unanswered = append(unanswered, steps[i])
			default:
				return errDeposed
			}
		}
		steps = unanswered
		return err
	})
}

// persist rides out an outage, which would otherwise restart a long snapshot.
func (s *session[K, T]) persist(ctx context.Context, try func() error) error {
	for pause := firstPause; ; pause = min(2*pause, s.beat()) {
		err := try()
		if !errors.Is(err, hub.ErrUnavailable) {
			return err
		}
		s.hub.Report(eventRetry, s.name, err)
		if !hub.Sleep(ctx, pause) {
			return fmt.Errorf("%w, after %w", context.Cause(ctx), err)
		}
	}
}
