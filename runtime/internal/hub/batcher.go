package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
)

const (
	defaultMerge  = 256 // keeps a few values per request well inside Lua's unpack limit
	fewRequests   = 8   // of one caller are tracked on its stack
	maxBatch      = 4096
	maxBatchBytes = 1 << 20
)

// Merge says how the requests of concurrent calls become one command.
type Merge[Req, Res any] struct {
	// Key returns the key that places a request. Its other keys must share the slot.
	Key func(*Req) string
	// Build makes one command of requests in one slot, in their order of
	// arrival. The slice is stable, so Args can point into it.
	Build func(reqs []Req) Command
	// Read puts each request's share of the reply in results. An error fails them all.
	Read func(reply Reply, reqs []Req, results []Res) error
	// Max is the most requests in one command; 256 by default.
	Max int
	// Size is optional. It gives the bytes that a request sends, so that large ones travel apart.
	Size func(*Req) int
	// Bulk says that the replies are large, so that every request is bulk work.
	Bulk bool
	// OneKey says that a request has no key but Key. If a moving slot refuses
	// a merged command, Do and DoAll then send each key's requests on their own.
	OneKey bool
}

// Result is the outcome of one request of several.
type Result[Res any] struct {
	Value Res
	Err   error
}

// Batcher merges concurrent requests. While a command is in flight new requests
// gather, and the next command carries them all, in one pipeline with those of
// the Kit's other batchers. A lone request waits for nothing. Bulk work has
// a queue for each batcher instead, so that its backlog delays no other's calls.
//
// A request is always sent after it was made, so it sees every earlier write.
// Requests that overlap in time are in no order.
type Batcher[Req, Res any] struct {
	hub      *Hub
	merge    Merge[Req, Res]
	lastSize atomic.Int32
	bulk     bulkLanes
	moving   *movingSlots // nil but for OneKey on a Cluster
}

// NewBatcher returns a batcher. Keep one per Kit and operation, with [Shared].
func NewBatcher[Req, Res any](h *Hub, merge Merge[Req, Res]) *Batcher[Req, Res] {
	merge.Max = cmp.Or(merge.Max, defaultMerge)
	b := &Batcher[Req, Res]{hub: h, merge: merge}
	if merge.OneKey && h.slotted {
		b.moving = new(movingSlots)
	}
	return b
}

// Do sends a request and waits for its result. The error is ctx's own, one that
// matches ErrUnavailable, or the server's or Read's.
func (b *Batcher[Req, Res]) Do(ctx context.Context, req Req) (Res, error) {
	if err := ctx.Err(); err != nil {
		var zero Res
		return zero, err
	}
	result, err := b.Start(req).Wait(ctx)
	if b.splits(err) {
		return b.Start(req).Wait(ctx)
	}
	return result, err
}

// Start sends a request without waiting for it.
func (b *Batcher[Req, Res]) Start(req Req) Pending[Req, Res] {
	node := b.hub.main
	if b.hub.Sharded() {
		escaping := req
		node = b.hub.Node(b.merge.Key(&escaping))
	}
	if !node.Up() {
		return Pending[Req, Res]{}
	}
	for bulky := b.merge.Bulk; ; bulky = true {
		l := b.bulk.laneTo(node, bulky)
		l.mu.Lock()
		if pending := b.board(l, req, 1); pending.batch != nil {
			l.enter()
			return pending
		}
		l.mu.Unlock()
	}
}

// DoAll sends requests together and returns their results in the same order.
// Up to 4,096 take one round trip. Those for one key keep their order only
// within one command.
func (b *Batcher[Req, Res]) DoAll(ctx context.Context, reqs []Req) []Result[Res] {
	results := b.sendAll(ctx, reqs)
	var again []Req
	var positions []int
	for i := range results {
		if b.splits(results[i].Err) {
			again, positions = append(again, reqs[i]), append(positions, i)
		}
	}
	for i, second := range b.sendAll(ctx, again) {
		results[positions[i]] = second
	}
	return results
}

func (b *Batcher[Req, Res]) sendAll(ctx context.Context, reqs []Req) []Result[Res] {
	results := make([]Result[Res], len(reqs))
	var stopped error
	for from := 0; from < len(reqs); from += maxBatch {
		to := min(from+maxBatch, len(reqs))
		if stopped = cmp.Or(stopped, ctx.Err()); stopped != nil {
			for i := range results[from:to] {
				results[from+i].Err = stopped
			}
			continue
		}
		var few [fewRequests]Pending[Req, Res]
		started := slices.Grow(few[:0], to-from)[:to-from]
		b.startAll(reqs[from:to], started)
		for i, pending := range started {
			r := &results[from+i]
			if r.Value, r.Err = pending.Wait(ctx); errors.Is(r.Err, errTimeout) {
				stopped = errTimeout
			}
		}
	}
	return results
}

// StartAll sends requests together without waiting for them. One timeout covers them all.
func (b *Batcher[Req, Res]) StartAll(reqs []Req) []Pending[Req, Res] {
	pending := make([]Pending[Req, Res], len(reqs))
	b.startAll(reqs, pending)
	return pending
}

func (b *Batcher[Req, Res]) startAll(reqs []Req, pending []Pending[Req, Res]) {
	var few [fewRequests]*Node
	nodes := slices.Grow(few[:0], len(reqs))
	for i := range reqs {
		nodes = append(nodes, b.hub.Node(b.merge.Key(&reqs[i])))
	}
	bulky := b.merge.Bulk || len(reqs) > bulkRequests || b.size(reqs) >= BulkBytes
	for first, node := range nodes {
		if node == nil || !node.Up() {
			continue
		}
		l := b.bulk.laneTo(node, bulky)
		l.mu.Lock()
		for i := first; i < len(reqs); i++ {
			if nodes[i] == node {
				pending[i], nodes[i] = b.board(l, reqs[i], len(reqs)-i), nil
			}
		}
		l.enter()
	}
}

// FirstError returns the first error among results.
func FirstError[Res any](results []Result[Res]) error {
	for i := range results {
		if results[i].Err != nil {
			return results[i].Err
		}
	}
	return nil
}
