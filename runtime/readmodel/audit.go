package readmodel

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// audit fails if Redis has lost a partition or its latest steps, or any part of
// a batch of rows. Each audit takes the next batch, so all rows have their turn.
func (s *session[K, T]) audit(ctx context.Context) error {
	queries := make([]hub.Command, len(s.partitions))
	for i, p := range s.partitions {
		queries[i] = s.query("hscan", p.ledger, cmp.Or(s.audited[i], "0"), "count", batchRows/len(s.partitions))
	}
	var checks []write
	for i, result := range s.hub.DoAll(ctx, queries) {
		if result.Err == nil { // a partition that gives no rows is still asked for its step
			var page []string
			s.audited[i], page = readScan(result.Value)
			checks = append(checks, s.markLive(stateCheck, page, "")...)
		}
	}
	return s.write(ctx, checks, true)
}

// moment is a time, and the last step that each partition had made by then.
type moment struct {
	at    time.Time
	steps []uint64
}

// settle ends the doubt about rows that a delete in the log has spared, because
// a dual write seemed to have inserted them again. That insert was committed by
// the step that spared the row, so a log that is past then without it has none.
func (s *session[K, T]) settle(ctx context.Context) error {
	if s.version < 0 || s.doubted.steps != nil && s.caughtUp.Before(s.doubted.at.Add(s.beat())) {
		return nil
	}
	queries := make([]hub.Command, len(s.doubted.steps))
	for i, step := range s.doubted.steps {
		queries[i] = s.query("zrangebyscore", s.partitions[i].graves, -int64(step), -1, "limit", 0, batchRows)
		queries[i].Flat = true
	}
	var writes []write
	for _, result := range s.hub.DoAll(ctx, queries) { // what fails waits for the next time
		for _, id := range result.Value.Strings {
			writes = append(writes, s.mark(stateSettle, id))
		}
	}
	s.doubted = moment{time.Now(), slices.Clone(s.steps)}
	return s.remove(ctx, writes)
}
