package breaker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// The limits of a Config.
const (
	maxCount  = 1000 // of Failures and Probes, each of which is a field of one hash
	minWindow = 10 * time.Millisecond
	maxPeriod = 365 * 24 * time.Hour
)

// Scope says who shares a breaker's state.
type Scope uint8

const (
	// Shared is one state for all instances, kept in Redis.
	Shared Scope = iota
	// Local is a state for each instance. Redis is not used.
	Local
)

// Config holds a breaker's settings. A zero field takes its default.
type Config struct {
	// Ratio is the share of failed calls that opens the breaker: above 0 and at most 1. The default is 0.5.
	Ratio float64
	// Min is how many calls Window must hold before Ratio applies. The default is 20.
	Min int
	// Failures opens the breaker after this many failures in a row, in place of Ratio and Min.
	Failures int
	// Window is how long a call counts. The default is 10 s, or an hour with Failures.
	Window time.Duration
	// Open is how long calls are refused before the first probe. The default is 5 s.
	Open time.Duration
	// Probes is how many calls the fleet admits when half-open. All must succeed. The default is 1.
	Probes int
	// Slow makes a call that takes longer count as a failure. Its result is still returned.
	Slow time.Duration
	// Timeout ends the context of a call that takes longer, and counts it as a failure.
	Timeout time.Duration
	// Scope is Shared by default.
	Scope Scope
	// OK names more errors that are the caller's own mistake, and so count as successes.
	OK func(error) bool
	// Health is called as the probe, so that no user's call is spent on one.
	Health func(context.Context) error
	// OnChange hears of each change of state that this instance sees, in order, on another goroutine.
	OnChange func(Change)
}

// rules are the settings on which the members of a group must agree.
type rules struct {
	ratio        float64
	min          int
	failures     int
	window, open time.Duration
	probes       int
	scope        Scope
}

func (r rules) String() string {
	trip := fmt.Sprintf("ratio=%g min=%d", r.ratio, r.min)
	if r.failures > 0 {
		trip = fmt.Sprintf("failures=%d", r.failures)
	}
	return fmt.Sprintf("%s %s %s probes=%d scope=%s", trip, hub.Setting("window", r.window), hub.Setting("open", r.open),
		r.probes, [...]string{"shared", "local"}[r.scope])
}

func (c Config) rules() (rules, error) {
	r := rules{failures: c.Failures, open: cmp.Or(c.Open, 5*time.Second), probes: cmp.Or(c.Probes, 1), scope: c.Scope}
	if c.Failures > 0 {
		r.window = cmp.Or(c.Window, time.Hour)
	} else {
		r.ratio, r.min, r.window = cmp.Or(c.Ratio, 0.5), cmp.Or(c.Min, 20), cmp.Or(c.Window, 10*time.Second)
	}
	return r, c.check()
}

func (c Config) check() error {
	switch {
	case !(c.Ratio >= 0 && c.Ratio <= 1):
		return fmt.Errorf("the Ratio is %v; give a share above 0 and at most 1, such as 0.5", c.Ratio)
	case c.Min < 0:
		return fmt.Errorf("the Min is %d; it must be positive", c.Min)
	case c.Failures < 0 || c.Failures > maxCount:
		return fmt.Errorf("the number of Failures is %d; give 1 to %d", c.Failures, maxCount)
	case c.Probes < 0 || c.Probes > maxCount:
		return fmt.Errorf("the number of Probes is %d; give 1 to %d", c.Probes, maxCount)
	case c.Scope > Local:
		return fmt.Errorf("the Scope is %d; give Shared or Local", c.Scope)
	}
	return errors.Join(
		checkPeriod("Window", c.Window, minWindow),
		checkPeriod("Open", c.Open, time.Millisecond),
		checkPeriod("Slow", c.Slow, time.Microsecond),
		checkPeriod("Timeout", c.Timeout, time.Microsecond),
	)
}

func checkPeriod(name string, d, least time.Duration) error {
	if d != 0 && (d < least || d > maxPeriod) {
		return fmt.Errorf("%s is %v; give %v to a year, such as 5*time.Second", name, d, least)
	}
	return nil
}
