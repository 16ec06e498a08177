package hub

import (
	"sync"
	"sync/atomic"
	"time"
)

const topologyRefresh = 2 * time.Second

// shards tells which of several nodes has a key. That only picks the queue and
// the health record: the client still routes each command, so a stale map loses nothing.
type shards interface {
	// node returns nil if it is not known.
	node(key string) *Node
	tagBeside(key string) string
	tags() []string
}

// Node returns the node that has the key.
func (h *Hub) Node(key string) *Node {
	if h.shards != nil {
		if node := h.shards.node(key); node != nil {
			return node
		}
	}
	return h.main
}

// StandsIn reports whether n is no one server, but stands for all of a sharded
// client's until its topology is known.
func (n *Node) StandsIn() bool { return n.hub.Sharded() && n == n.hub.main }

// TagBeside returns a hash tag that puts another key where one command can
// reach it together with key. It is empty when there is only one server.
func (h *Hub) TagBeside(key string) string {
	if h.shards == nil {
		return ""
	}
	return h.shards.tagBeside(key)
}

// Tags returns every hash tag that TagBeside can.
func (h *Hub) Tags() []string {
	if h.shards == nil {
		return []string{""}
	}
	return h.shards.tags()
}

// Sharded reports whether keys may be on different servers.
func (h *Hub) Sharded() bool { return h.shards != nil }

// OnCluster reports whether one command can only reach keys of one slot.
func (h *Hub) OnCluster() bool { return h.slotted }

// OnRing reports whether the client is a Ring, whose keys move when a shard fails.
func (h *Hub) OnRing() bool { return h.shards != nil && !h.slotted }

// ReadsReplicas reports whether the client sends read-only commands to
// replicas, which lag. Scripts always reach the master.
func (h *Hub) ReadsReplicas() bool { return h.readsReplicas }

// Watch has every node probed all the time, so that an instance also learns of an outage
// during which it made no call, and keeps Node.Now in step. Primitives call bus.Watch.
func (h *Hub) Watch() {
	if h.roster.watched.Swap(true) {
		return
	}
	h.main.wake()
	h.roster.mu.Lock()
	defer h.roster.mu.Unlock()
	for _, node := range h.roster.named {
		node.wake()
	}
}

// roster is the nodes of a sharded client, by address.
type roster struct {
	watched atomic.Bool

	mu    sync.Mutex
	named map[string]*Node
}

// renew replaces the roster with the nodes that list asks for, each by its
// address and a hash tag that reaches it.
func (r *roster) renew(h *Hub, list func(nodeAt func(addr, tag string) *Node)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	live := map[string]*Node{}
	list(func(addr, tag string) *Node {
		if live[addr] == nil {
			if live[addr] = r.named[addr]; live[addr] == nil {
				live[addr] = newNode(h, addr, tag)
			}
			live[addr].tag.Store(&tag)
		}
		return live[addr]
	})
	for addr, node := range r.named {
		if live[addr] == nil {
			node.retire()
		}
	}
	r.named = live
}
