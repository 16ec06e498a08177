package breaker

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// State is the position of a breaker.
type State uint8

const (
	// Closed lets every call through.
	Closed State = iota
	// Open refuses every call.
	Open
	// HalfOpen lets only probes through.
	HalfOpen
)

// String returns "closed", "open" or "half-open".
func (s State) String() string {
	if s > HalfOpen {
		return fmt.Sprintf("State(%d)", uint8(s))
	}
	return [...]string{"closed", "open", "half-open"}[s]
}

// Change is a move from one state to another.
type Change struct {
	// Name is the breaker's.
	Name string
	// By says which of its states moved. A value over 128 bytes is cut there, and ends in its hash.
	By string
	// From and To differ.
	From, To State
}

// State returns the state that a call with by would meet. Like a call, it makes
// a round trip only the first time. Its error is ctx's.
func (b *Breaker) State(ctx context.Context, by string) (State, error) {
	c := b.group.circuit(by)
	if err := c.readFirst(ctx); err != nil {
		return Closed, err
	}
	c.mu.Lock()
	defer c.unlock()
	c.catchUp(hub.Uptime())
	return c.state, nil
}

// ForceOpen opens the breaker on every instance for d, after which probes
// decide as usual. If Redis cannot be reached it opens on this instance alone,
// and the error says so.
func (b *Breaker) ForceOpen(ctx context.Context, by string, d time.Duration) error {
	if d < time.Millisecond || d > maxPeriod {
		return fmt.Errorf("breaker: %s cannot be forced open for %v; give 1ms to a year", b.group.name, d)
	}
	return b.group.circuit(by).force(ctx, Open, d)
}

// ForceClosed closes the breaker on every instance and clears its counts. For
// d, which may be zero, no failure counts. If Redis cannot be reached it closes
// on this instance alone, and the error says so.
func (b *Breaker) ForceClosed(ctx context.Context, by string, d time.Duration) error {
	if d < 0 || d > maxPeriod {
		return fmt.Errorf("breaker: %s cannot be forced closed for %v; give 0 to a year", b.group.name, d)
	}
	return b.group.circuit(by).force(ctx, Closed, d)
}

func (c *circuit) force(ctx context.Context, to State, d time.Duration) (err error) {
	if c.group.scope == Shared {
		if _, err = c.run(ctx, forceScript, to.String(), d.Microseconds()); err == nil {
			return nil
		}
		err = fmt.Errorf("breaker: %s is forced %v on this instance, but others may not have heard: %w", c.group.name, to, err)
	}
	c.mu.Lock()
	defer c.unlock()
	c.moveAlone(to, hub.Uptime()+d)
	return err
}
