package breaker

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

var outcomes = [...]observe.Outcome{nothing: observe.Ignored, success: observe.OK, failure: observe.Error}

func (a *attempt) tell(outcome observe.Outcome) {
	if a.span != nil {
		a.span.End(outcome)
	}
}

func (g *group) gauge(ctx context.Context) observe.State {
	_ = g.whole.readFirst(ctx) // failing that, the last known state is shown
	state := observe.Breaker{Name: g.name, State: g.whole.peek().String()}
	for _, c := range g.parts().All() {
		if state.Parts++; c.peek() != Closed {
			state.OpenParts++
		}
	}
	return observe.State{Breakers: []observe.Breaker{state}}
}

// peek returns the last known state, and starts no round trip.
func (c *circuit) peek() State {
	c.mu.Lock()
	defer c.unlock()
	if c.state == Open && hub.Uptime() >= c.until {
		return HalfOpen
	}
	return c.state
}
