package rediskit

import (
	"context"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

// Observe has o hear of every call that begins, and every event, until stop is
// called. It may be called at any time, and for several observers. A nil o is ignored.
func (k *Kit) Observe(o observe.Observer) (stop func()) {
	if o == nil {
		return func() {}
	}
	return (*hub.Hub)(k).Observe(o)
}

// Operations returns all that can be observed, with its policy, in the order in which it was set up.
func (k *Kit) Operations() []*observe.Operation { return (*hub.Hub)(k).Operations() }

// State returns the state of Redis and of the Kit's breakers, queues, feeds and
// services. It makes round trips, and marks what it could not read in time.
func (k *Kit) State(ctx context.Context) observe.State { return (*hub.Hub)(k).State(ctx) }

// Namespace returns the namespace that the Kit was made with.
func (k *Kit) Namespace() string { return strings.TrimSuffix((*hub.Hub)(k).Prefix(), ":") }
