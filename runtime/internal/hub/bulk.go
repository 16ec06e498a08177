package hub

import (
	"slices"
	"sync"
)

const (
	// BulkBytes is the size from which a call is bulk work, as is one with more than bulkRequests.
	BulkBytes    = 64 << 10
	bulkRequests = 256
)

// bulkLanes are one batcher's queues for bulk work. Queueing counts in a trip's
// timeout, so in a node's shared lane a backlog would fail every call behind it.
type bulkLanes struct {
	mu    sync.Mutex
	lanes []*lane
}

// laneTo returns the node's shared lane, unless the work is bulky.
func (b *bulkLanes) laneTo(node *Node, bulky bool) *lane {
	if !bulky {
		return &node.lane
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.lanes, func(l *lane) bool { return l.node == node }); i >= 0 {
		return b.lanes[i]
	}
	l := &lane{node: node}
	b.lanes = append(slices.DeleteFunc(b.lanes, func(l *lane) bool { return l.node.retired.Load() }), l)
	return l
}
