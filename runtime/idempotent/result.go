package idempotent

import (
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const maxResult = 8 << 20

var eventUnstored = hub.Event{Kind: "idempotent.unstored", Level: slog.LevelError, Message: "a result could not be stored, so repeats get an error in its place"}

// encode returns "" for a result that cannot be stored. The request has succeeded all the same.
func (m *Method[R]) encode(result *R) string {
	data, err := marshal(result)
	if err != nil {
		m.hub.Report(eventUnstored, m.name, err)
	}
	return data
}

func marshal[R any](result *R) (string, error) {
	data, err := json.Marshal(result)
	if len(data) > maxResult {
		return "", fmt.Errorf("the result takes %d bytes as JSON, and the limit is %d", len(data), maxResult)
	}
	return string(data), err
}

func (m *Method[R]) decode(data string) (R, error) {
	var result, zero R
	if data == "" {
		return zero, m.wrap(ErrResultLost)
	}
	if err := json.Unmarshal([]byte(data), &result); err != nil {
		return zero, m.wrap(fmt.Errorf("%w: %w", ErrResultLost, err))
	}
	return result, nil
}
