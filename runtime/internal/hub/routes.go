package hub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const topologyRefresh = 2 * time.Second

// routes tells which node has a key. It only picks the queue and the health
// record: the client still routes each command, so a stale map loses nothing.
type routes struct {
	only    *Node // set unless the client is sharded
	slotted bool  // a Cluster, where one command reaches one slot
	ring    *redis.Ring

	unplaced *Node // stands in until the topology is known
	slots    atomic.Pointer[[slotCount]*Node]
	shards   atomic.Pointer[map[*redis.Client]*Node]

	watched atomic.Bool
	mu      sync.Mutex
	named   map[string]*Node
}

func (r *routes) sharded() bool { return r.only == nil }

func (r *routes) start(h *Hub) {
	r.unplaced = newNode(h, "redis", "")
	switch client := h.client.(type) {
	case *redis.ClusterClient:
		r.slotted = true
		r.slots.Store(new([slotCount]*Node))
		h.Go(func(ctx context.Context) { r.followCluster(ctx, h, client) })
	case *redis.Ring:
		r.ring = client
		r.placeShards(h)
		h.Go(func(ctx context.Context) {
			for Sleep(ctx, topologyRefresh) {
				r.placeShards(h)
			}
		})
	default:
		r.only = r.unplaced
	}
}

// Node returns the node that has the key.
func (h *Hub) Node(key string) *Node {
	r := &h.routes
	var node *Node
	switch {
	case r.slotted:
		node = r.slots.Load()[Slot(key)]
	case r.ring != nil:
		shard, _ := r.ring.GetShardClientForKey(key) // with every shard down, commands fail by themselves
		if node = (*r.shards.Load())[shard]; node == nil && shard != nil {
			r.placeShards(h)
			node = (*r.shards.Load())[shard]
		}
	}
	if node == nil {
		return r.unplaced
	}
	return node
}

// TagBeside returns a hash tag that puts another key where one command can
// reach it together with key. It is empty when there is only one server.
func (h *Hub) TagBeside(key string) string {
	switch {
	case h.routes.slotted:
		return slotTags()[Slot(key)]
	case h.routes.ring != nil:
		return *h.Node(key).tag.Load()
	}
	return ""
}

// Tags returns every hash tag that TagBeside can.
func (h *Hub) Tags() []string {
	switch {
	case h.routes.slotted:
		return slotTags()
	case h.routes.ring != nil:
		tags := []string{""}
		for _, node := range *h.routes.shards.Load() {
			tags = append(tags, *node.tag.Load())
		}
		return tags
	}
	return []string{""}
}

// Sharded reports whether keys may be on different servers.
func (h *Hub) Sharded() bool { return h.routes.sharded() }

// ReadsReplicas reports whether the client sends read-only commands to
// replicas, which lag. Scripts always reach the master.
func (h *Hub) ReadsReplicas() bool {
	cluster, ok := h.client.(*redis.ClusterClient)
	return ok && cluster.Options().ReadOnly
}

func (r *routes) followCluster(ctx context.Context, h *Hub, client *redis.ClusterClient) {
	for {
		wait := topologyRefresh
		ranges, err := bounded(ctx, topologyRefresh, func(ctx context.Context) ([]redis.ClusterSlot, error) {
			return client.ClusterSlots(ctx).Result()
		})
		if err == nil {
			r.placeSlots(h, ranges)
		} else {
			wait = probeInterval
		}
		if !Sleep(ctx, wait) {
			return
		}
	}
}

func (r *routes) placeSlots(h *Hub, ranges []redis.ClusterSlot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, after := r.slots.Load(), new([slotCount]*Node)
	live := map[string]*Node{}
	for _, span := range ranges {
		if len(span.Nodes) == 0 {
			continue
		}
		node := r.adopt(h, live, span.Nodes[0].Addr, slotTags()[span.Start])
		for slot := span.Start; slot <= span.End; slot++ {
			previous := before[slot]
			if previous == nil {
				previous = r.unplaced
			}
			if previous != node && !previous.Settled() {
				node.unsettle() // evictions meant for the failed master are still on their way
			}
			after[slot] = node
		}
	}
	r.slots.Store(after)
	r.keepOnly(live)
}

func (r *routes) placeShards(h *Hub) {
	r.mu.Lock()
	defer r.mu.Unlock()
	shards, live := map[*redis.Client]*Node{}, map[string]*Node{}
	up := r.ring.GetShardClients()
	// The bound ends the search if a shard goes down during it.
	for n := 0; len(shards) < len(up) && n < 1000*len(up); n++ {
		tag := hashTag(n)
		if shard, _ := r.ring.GetShardClientForKey(tag); shards[shard] == nil && slices.Contains(up, shard) {
			shards[shard] = r.adopt(h, live, shard.Options().Addr, tag)
		}
	}
	r.shards.Store(&shards)
	r.keepOnly(live)
}

// adopt adds to live the node with this address, which tag reaches.
func (r *routes) adopt(h *Hub, live map[string]*Node, addr, tag string) *Node {
	if live[addr] == nil {
		if live[addr] = r.named[addr]; live[addr] == nil {
			live[addr] = newNode(h, addr, tag)
		}
		live[addr].tag.Store(&tag)
	}
	return live[addr]
}

func (r *routes) keepOnly(live map[string]*Node) {
	for addr, node := range r.named {
		if live[addr] == nil {
			node.retire()
		}
	}
	r.named = live
}

// Watch has every node probed while it is idle, so that an instance also learns
// of an outage during which it made no call, and keeps Node.Now in step.
func (h *Hub) Watch() {
	r := &h.routes
	if r.watched.Swap(true) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, node := range append(slices.Collect(maps.Values(r.named)), r.unplaced) {
		node.wake()
	}
}
