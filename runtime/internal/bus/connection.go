package bus

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	heartbeat   = 200 * time.Millisecond
	minPatience = time.Second
	redialPause = 100 * time.Millisecond
)

var (
	eventLost = hub.Event{Kind: "subscription.lost", Level: slog.LevelWarn, Message: "the subscription broke; reconnecting"}

	errSilent    = errors.New("no answer to a heartbeat")
	errResharded = errors.New("the Ring's shards changed")
)

// connection is one life of the subscription. go-redis would reconnect without
// a word, so the first error ends it and a new one starts from nothing.
type connection struct {
	bus        *Bus
	ctx        context.Context
	fail       context.CancelCauseFunc
	shards     []*redis.Client
	pubsubs    []*redis.PubSub
	pongs      chan struct{}
	subscribed map[topic]bool
	outages    uint64 // the hub's, at the last beat
}

// run is no method, so that go-redis stays out of the reach of a Bus; see hub's link.
func run(ctx context.Context, b *Bus) {
	select {
	case <-b.changed:
	case <-ctx.Done():
		return
	}
	if b.hub.Sharded() {
		b.hub.Watch() // for beat
	}
	for {
		err := connect(ctx, b).serve()
		b.broke.Store(&err)
		b.loseAll()
		if !hub.Sleep(ctx, redialPause) {
			return
		}
		b.hub.Report(eventLost, "redis", err)
	}
}

func connect(ctx context.Context, b *Bus) *connection {
	c := &connection{bus: b, subscribed: map[topic]bool{}, shards: ringShards(b.hub), outages: b.hub.Outages()}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	// Without channels, Subscribe does not dial.
	if !b.hub.OnRing() {
		c.pubsubs = append(c.pubsubs, hub.Client(b.hub).Subscribe(c.ctx))
	}
	for _, shard := range c.shards {
		c.pubsubs = append(c.pubsubs, shard.Subscribe(c.ctx))
	}
	c.pongs = make(chan struct{}, len(c.pubsubs))
	return c
}

// ringShards returns the live shards of a Ring, which do not pass messages on to each other.
func ringShards(h *hub.Hub) []*redis.Client {
	if ring, ok := hub.Client(h).(*redis.Ring); ok {
		return ring.GetShardClients()
	}
	return nil
}

// serve keeps the connection in step with the subscriptions until it breaks.
func (c *connection) serve() error {
	defer c.fail(nil)
	for _, pubsub := range c.pubsubs {
		// Close waits for a dial that is under way, so it must not hold up the next connection.
		context.AfterFunc(c.ctx, func() { _ = pubsub.Close() })
		go c.receive(pubsub)
	}
	for {
		if err := c.beat(); err != nil {
			return err
		}
		select {
		case <-time.After(heartbeat):
		case <-c.bus.changed:
		case <-c.ctx.Done():
		}
	}
}

// beat subscribes and pings. The pong proves that what was sent before it has
// taken effect, and that every message published before it has been read.
func (c *connection) beat() error {
	b := c.bus
	shards := ringShards(b.hub)
	if len(c.pubsubs) == 0 || len(shards) != len(c.shards) || slices.ContainsFunc(shards, c.lacks) {
		return errResharded
	}
	// A Cluster's node passes a message on after it has answered, so one that fails takes some with it.
	if outages := b.hub.Outages(); b.hub.Sharded() && outages != c.outages {
		c.outages = outages
		b.loseAll()
	}
	b.mu.RLock()
	waiting := slices.Collect(maps.Keys(b.waiting))
	changes := c.changes()
	b.mu.RUnlock()

	pinged := hub.Uptime()
	for _, pubsub := range c.pubsubs {
		go func() {
			if err := send(c.ctx, pubsub, changes); err != nil {
				c.fail(err)
			}
		}()
	}
	patience := time.After(max(minPatience, 2*b.hub.Timeout()))
	for range c.pubsubs {
		select {
		case <-c.pongs:
		case <-patience:
			return errSilent
		case <-c.ctx.Done():
		}
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	b.confirm(waiting, pinged)
	return nil
}

func (c *connection) lacks(shard *redis.Client) bool { return !slices.Contains(c.shards, shard) }

// changes returns the topics to join (true) and to leave (false), and counts them as done.
func (c *connection) changes() map[topic]bool {
	changes := map[topic]bool{}
	for s := range c.bus.waiting {
		if !c.subscribed[s.topic] {
			c.subscribed[s.topic], changes[s.topic] = true, true
		}
	}
	if len(c.subscribed) > len(c.bus.topics) {
		for t := range c.subscribed {
			if c.bus.topics[t] == nil {
				delete(c.subscribed, t)
				changes[t] = false
			}
		}
	}
	return changes
}

func send(ctx context.Context, pubsub *redis.PubSub, changes map[topic]bool) error {
	for t, join := range changes {
		change := pubsub.Unsubscribe
		switch {
		case join && t.pattern:
			change = pubsub.PSubscribe
		case join:
			change = pubsub.Subscribe
		case t.pattern:
			change = pubsub.PUnsubscribe
		}
		if err := change(ctx, t.name); err != nil {
			return err
		}
	}
	return pubsub.Ping(ctx)
}

func (c *connection) receive(pubsub *redis.PubSub) {
	for {
		received, err := pubsub.Receive(c.ctx)
		if err != nil || c.ctx.Err() != nil {
			c.fail(err)
			return
		}
		switch m := received.(type) {
		case *redis.Pong:
			c.pongs <- struct{}{}
		case *redis.Message:
			t := topic{name: m.Channel}
			if m.Pattern != "" {
				t = topic{name: m.Pattern, pattern: true}
			}
			c.bus.deliver(t, m.Channel, m.Payload)
		}
	}
}
