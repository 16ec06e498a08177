// Package hub is the inside of a Kit: the one way to Redis that every primitive shares.
//
// A primitive gets the hub of a Kit by conversion, (*hub.Hub)(kit). It sends
// commands with [Hub.Do], or with a [Batcher] where concurrent calls can be
// merged into one multi-key command. Either way a call waits no longer than the
// Kit's timeout or its own context, and not at all for a [Node] that is down.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Hub holds what the primitives of one Kit share. Its fields stay unexported
// because the Kit is defined as the same struct.
type Hub struct {
	link    link
	prefix  string
	timeout time.Duration

	main   *Node  // the one server, or a stand-in until the shards are known
	shards shards // nil for one server
	roster roster
	// slotted means a Cluster, where one command reaches one slot.
	slotted, readsReplicas bool

	events   events
	watchers watchers
	workers  workers
	plain    *Batcher[Command, Reply]
	shared   sync.Map
	outages  atomic.Uint64

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex
	closing bool
	drains  []func(context.Context) error
	claims  map[[2]string]bool
}

// New returns a hub without waiting for Redis.
func New(client redis.UniversalClient, namespace string, timeout time.Duration, log *slog.Logger) *Hub {
	h := &Hub{prefix: namespace + ":", timeout: timeout, claims: map[[2]string]bool{}}
	h.events.log = log
	h.life, h.stop = context.WithCancel(context.Background())
	h.plain = newPipeline(h)
	h.main = newNode(h, "redis", "")
	connect(h, client)
	return h
}

// Prefix returns the namespace and a colon. The runtime's own keys and channels
// continue with "~", which text from users never holds.
func (h *Hub) Prefix() string { return h.prefix }

// Timeout returns the longest that a round trip holds a call.
func (h *Hub) Timeout() time.Duration { return h.timeout }

// Go runs work in the background, with a context that ends when the Kit closes.
// It reports false, and runs nothing, if the Kit has closed.
func (h *Hub) Go(work func(ctx context.Context)) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return false
	}
	h.background.Go(func() { work(h.life) })
	return true
}

// OnClose adds a step that Close runs while background work is still alive.
// Steps run last added first.
func (h *Hub) OnClose(drain func(ctx context.Context) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drains = append(h.drains, drain)
}

// Close drains, then stops background work. Round trips keep working
// afterwards, so that a write which outlives the Kit still evicts.
func (h *Hub) Close(ctx context.Context) error {
	h.mu.Lock()
	drains, first := h.drains, !h.closing
	h.drains, h.closing = nil, true
	h.mu.Unlock()

	var errs []error
	if first {
		for _, drain := range slices.Backward(drains) {
			errs = append(errs, drain(ctx))
		}
		h.mu.Lock()
		h.stop()
		h.mu.Unlock()
		h.workers.close()
	}

	stopped := make(chan struct{})
	go func() {
		<-h.life.Done()
		h.background.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
		errs = append(errs, fmt.Errorf("rediskit: background work is still running: %w", ctx.Err()))
	}
	return errors.Join(errs...)
}

// Claim reports whether this is the first use of name for the given thing.
func (h *Hub) Claim(thing, name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := [2]string{thing, name}
	taken := h.claims[id]
	h.claims[id] = true
	return !taken
}

type sharedID[T any] struct{ name string }

// Shared returns the hub's one T with this name, which create makes on first use.
func Shared[T any](h *Hub, name string, create func() T) T {
	get, ok := h.shared.Load(sharedID[T]{name})
	if !ok {
		get, _ = h.shared.LoadOrStore(sharedID[T]{name}, sync.OnceValue(create))
	}
	return get.(func() T)()
}
