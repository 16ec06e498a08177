package readmodel

import (
	"context"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const auditSample = 16 // rows of each partition, each beat

// refill writes the rows that fill gives, and then deletes those that neither it
// nor a dual write gave in the meantime. Readers keep reading throughout.
func (s *session[K, T]) refill(ctx context.Context, sweep byte, fill func(context.Context, *queue[T]) error) error {
	current, err := s.nextSync(ctx)
	if err != nil {
		return err
	}
	if err := s.pump(ctx, false, fill); err != nil {
		return err
	}
	for _, p := range s.partitions {
		if err := s.sweep(ctx, p, sweep, current); err != nil {
			return err
		}
	}
	// A partition that was lost meanwhile had nothing to sweep, but refuses this step.
	return s.write(ctx, nil, true)
}

// nextSync makes every row unseen, so that its next write also restores its index entries.
func (s *session[K, T]) nextSync(ctx context.Context) (current string, err error) {
	s.sync++
	current = string(appendDigits(nil, s.sync, syncLen))
	return current, s.write(ctx, nil, true, "~sync", current)
}

func (s *session[K, T]) sweep(ctx context.Context, p partition, state byte, current string) error {
	for cursor := "0"; ; {
		var records []any
		err := s.persist(ctx, func() error {
			query := s.query("hscan", p.ledger, 3)
			query.Args = append(query.Args, cursor, "count", 4*batchRows)
			reply, err := s.hub.Do(ctx, query)
			if page, _ := reply.Value.([]any); len(page) == 2 {
				cursor, _ = page[0].(string)
				records, _ = page[1].([]any)
			}
			return err
		})
		if err != nil {
			return err
		}
		for unseen := range slices.Chunk(s.unseen(records, state, current), batchRows) {
			if err := s.apply(ctx, unseen); err != nil {
				return err
			}
		}
		if cursor == "0" {
			return nil
		}
	}
}

// unseen picks, from ids and records in turn, the live rows that the current sync has not marked.
func (s *session[K, T]) unseen(records []any, state byte, current string) (changes []change[T]) {
	for pair := range slices.Chunk(records, 2) {
		id, _ := pair[0].(string)
		record, _ := pair[1].(string)
		if !isNote(id) && len(record) > syncLen && isLive(record[syncLen]) && record[:syncLen] != current {
			changes = append(changes, change[T]{write: s.mark(state, id)})
		}
	}
	return changes
}

func isNote(field string) bool { return strings.HasPrefix(field, "~") }

// audit fails if Redis has lost a partition or its latest steps, or any part of a few random rows.
func (s *session[K, T]) audit(ctx context.Context) error {
	samples := make([]hub.Command, len(s.partitions))
	for i, p := range s.partitions {
		samples[i] = s.query("hrandfield", p.ledger, 1)
		samples[i].Args, samples[i].Flat = append(samples[i].Args, auditSample), true
	}
	var checks []write
	for _, result := range s.hub.DoAll(ctx, samples) { // a partition that gives no sample is still asked for its step
		for _, id := range result.Value.Strings {
			if !isNote(id) {
				checks = append(checks, s.mark(stateCheck, id))
			}
		}
	}
	return s.write(ctx, checks, true)
}
