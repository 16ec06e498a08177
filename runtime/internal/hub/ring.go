package hub

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// ringShards places keys as a Ring does.
type ringShards struct {
	hub   *Hub
	ring  *redis.Ring
	nodes atomic.Pointer[map[*redis.Client]*Node]
}

func followRing(h *Hub, ring *redis.Ring) shards {
	r := &ringShards{hub: h, ring: ring}
	r.place()
	h.Go(func(ctx context.Context) {
		for Sleep(ctx, topologyRefresh) {
			r.place()
		}
	})
	return r
}

func (r *ringShards) node(key string) *Node {
	shard, _ := r.ring.GetShardClientForKey(key) // with every shard down, commands fail by themselves
	if shard != nil && (*r.nodes.Load())[shard] == nil {
		r.place()
	}
	return (*r.nodes.Load())[shard]
}

func (r *ringShards) tagBeside(key string) string { return *r.hub.Node(key).tag.Load() }

func (r *ringShards) tags() []string {
	tags := []string{""}
	for _, node := range *r.nodes.Load() {
		tags = append(tags, *node.tag.Load())
	}
	return tags
}

// place finds, for each live shard, the first hash tag that reaches it.
func (r *ringShards) place() {
	r.hub.roster.renew(r.hub, func(nodeAt func(addr, tag string) *Node) {
		nodes, up := map[*redis.Client]*Node{}, r.ring.GetShardClients()
		// The bound ends the search if a shard goes down during it.
		for n := 0; len(nodes) < len(up) && n < 1000*len(up); n++ {
			tag := hashTag(n)
			if shard, _ := r.ring.GetShardClientForKey(tag); nodes[shard] == nil && slices.Contains(up, shard) {
				nodes[shard] = nodeAt(shard.Options().Addr, tag)
			}
		}
		r.nodes.Store(&nodes)
	})
}
