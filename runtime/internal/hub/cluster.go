package hub

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// failoverRefresh takes the place of topologyRefresh while a master is down.
const failoverRefresh = 500 * time.Millisecond

// clusterShards places keys by their slots.
type clusterShards struct {
	slots atomic.Pointer[[slotCount]*Node]
}

func (c *clusterShards) node(key string) *Node       { return c.slots.Load()[Slot(key)] }
func (c *clusterShards) tagBeside(key string) string { return slotTags()[Slot(key)] }
func (c *clusterShards) tags() []string              { return slotTags() }

func followCluster(h *Hub, client *redis.ClusterClient) shards {
	c := new(clusterShards)
	c.slots.Store(new([slotCount]*Node))
	h.Go(func(ctx context.Context) {
		for {
			ranges, err := bounded(ctx, topologyRefresh, func(ctx context.Context) ([]redis.ClusterSlot, error) {
				return client.ClusterSlots(ctx).Result() //nolint:staticcheck // every supported server has it, and it lists each range with its master first
			})
			wait := topologyRefresh
			// The client looks for a new master when it is redirected, and a lost one redirects nobody.
			if slices.ContainsFunc(h.nodes(), func(n *Node) bool { return !n.Up() }) {
				client.ReloadState(ctx)
				wait = failoverRefresh
			}
			if err == nil {
				c.place(h, ranges)
			} else {
				wait = probeInterval
			}
			if !Sleep(ctx, wait) {
				return
			}
		}
	})
	return c
}

func (c *clusterShards) place(h *Hub, ranges []redis.ClusterSlot) {
	h.roster.renew(h, func(nodeAt func(addr, tag string) *Node) {
		before, after := c.slots.Load(), new([slotCount]*Node)
		for _, span := range ranges {
			if len(span.Nodes) == 0 {
				continue
			}
			node := nodeAt(span.Nodes[0].Addr, slotTags()[span.Start])
			for slot := span.Start; slot <= span.End; slot++ {
				if previous := cmp.Or(before[slot], h.main); previous != node && !previous.Settled() {
					node.unsettle() // evictions meant for the failed master are still on their way
				}
				after[slot] = node
			}
		}
		c.slots.Store(after)
	})
}
