package idempotent

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/key"
)

type failures struct {
	count      int64
	retryAfter time.Duration // zero below the limit
}

// Failures returns how many of by's calls failed within the period of Config.MaxFailures.
func (m *Method[R]) Failures(ctx context.Context, by string) (int64, error) {
	if !m.cfg.countsFailures() {
		return 0, nil
	}
	f, err := m.countFailures(ctx, by, "")
	if err != nil {
		return 0, m.wrap(err)
	}
	return f.count, nil
}

func (m *Method[R]) checkFailures(ctx context.Context, by string) error {
	f, err := m.countFailures(ctx, by, "")
	if err == nil && f.retryAfter > 0 {
		return &FailuresError{RetryAfter: f.retryAfter}
	}
	return err
}

// countFailures first adds the failure of the attempt with this token, unless it is empty.
func (m *Method[R]) countFailures(ctx context.Context, by, token string) (failures, error) {
	limit, keys := m.cfg.MaxFailures, []string{string(key.String([]byte(m.failuresPrefix), by))}
	reply, err := m.hub.Do(ctx, failuresScript.Command(keys, token, limit.Count, limit.Per.Milliseconds()))
	if err != nil {
		return failures{}, err
	}
	values, _ := reply.Value.([]any)
	if len(values) != 2 {
		return failures{}, fmt.Errorf("idempotent: the count of failures is %v", reply.Value)
	}
	count, _ := values[0].(int64)
	wait, _ := values[1].(int64)
	return failures{count, time.Duration(wait) * time.Millisecond}, nil
}
