package main

import (
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// It measures the whole process, so nothing here is parallel.
func TestMemoryStaysFlat(t *testing.T) {
	redistest.Require(t, "redis-server")
	const rows, limit = 40_000, 10 << 20 // less than those rows' changes would take
	for _, db := range databases {
		t.Run(db.name, func(t *testing.T) {
			r := newRig(t, db)
			if lags := r.lags(3); len(lags) != 3 {
				t.Errorf("timed %d commits", len(lags))
			}
			for _, c := range r.bulk(rows) {
				if c.growth > limit {
					t.Errorf("%s: the live heap grew by %d KiB", c.work, c.growth>>10)
				}
			}
		})
	}
}
