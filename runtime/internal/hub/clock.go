package hub

import (
	"context"
	"time"
)

var started = time.Now()

// Uptime is a monotonic clock that costs half as much as time.Now and fits an atomic.
func Uptime() time.Duration { return time.Since(started) }

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
