package hub

import (
	"context"
	"errors"
	"slices"
)

// batch is the requests of one Batcher on one trip.
type batch[Req, Res any] struct {
	batcher *Batcher[Req, Res]
	trip    *trip
	reqs    []Req
	// order is nil unless reqs were sorted by slot; then it gives each request's new place.
	order []int
	ends  []int // of the requests of each command

	results []Res
	errs    []error // nil while all is well

	// A lone call finds all that it needs here, in one allocation.
	oneTrip trip
	oneReq  [1]Req
	oneRes  [1]Res
	oneEnd  [1]int
}

// board adds a request to the lane's last trip. The caller holds the lane's lock, and has up to left requests.
// The node's shared lane refuses a bulky request, and gives the zero Pending.
func (b *Batcher[Req, Res]) board(l *lane, req Req, left int) Pending[Req, Res] {
	t := l.boarding()
	bt := b.batchOn(t)
	if bt == nil {
		bt = &batch[Req, Res]{batcher: b}
		bt.reqs = bt.oneReq[:0]
		if expected := max(left, int(b.lastSize.Load())); expected > 1 {
			bt.reqs = make([]Req, 0, min(expected+expected/4, defaultMerge))
		}
	}
	index := len(bt.reqs)
	bt.reqs = append(bt.reqs, req)
	bytes := b.size(bt.reqs[index:]) // only now, or req would escape to the heap
	if bytes >= BulkBytes && l == &l.node.lane {
		bt.reqs = slices.Delete(bt.reqs, index, index+1)
		return Pending[Req, Res]{}
	}
	if t == nil {
		t = l.open(&bt.oneTrip)
	}
	if bt.trip == nil {
		bt.trip, t.batches = t, append(t.batches, bt)
	}
	t.requests, t.bytes = t.requests+1, t.bytes+bytes
	return Pending[Req, Res]{bt, index}
}

func (b *Batcher[Req, Res]) size(reqs []Req) (bytes int) {
	for i := 0; i < len(reqs) && b.merge.Size != nil; i++ {
		bytes += b.merge.Size(&reqs[i])
	}
	return bytes
}

func (b *Batcher[Req, Res]) batchOn(t *trip) *batch[Req, Res] {
	if t != nil {
		for _, other := range t.batches {
			if bt, ok := other.(*batch[Req, Res]); ok && bt.batcher == b {
				return bt
			}
		}
	}
	return nil
}

// Pending is a request's place in a batch. The zero value stands for a node that is down.
type Pending[Req, Res any] struct {
	batch *batch[Req, Res]
	index int
}

// Wait returns the result, as [Batcher.Do] does.
func (p Pending[Req, Res]) Wait(ctx context.Context) (Res, error) {
	var zero Res
	bt, i := p.batch, p.index
	if bt == nil {
		return zero, ErrDown
	}
	if err := bt.trip.wait(ctx); err != nil {
		return zero, err
	}
	if bt.order != nil {
		i = bt.order[i]
	}
	if bt.errs != nil && bt.errs[i] != nil {
		return zero, bt.errs[i]
	}
	return bt.results[i], nil
}

// build appends one command for each run of requests that may be merged.
func (bt *batch[Req, Res]) build(commands []Command) []Command {
	merge, n := &bt.batcher.merge, len(bt.reqs)
	bt.batcher.lastSize.Store(int32(n))
	var slots []int
	if n > 1 && merge.Max > 1 && bt.batcher.hub.slotted {
		slots = bt.sortBySlot()
	}
	if bt.ends = bt.oneEnd[:0]; n > 1 && (merge.Max == 1 || slots != nil) {
		bt.ends = make([]int, 0, n)
	}
	for from := 0; from < n; {
		to := from + 1
		for to < n && to-from < merge.Max && (slots == nil || slots[to] == slots[from] && bt.mayJoin(from, to, slots[to])) {
			to++
		}
		commands, bt.ends = append(commands, merge.Build(bt.reqs[from:to])), append(bt.ends, to)
		from = to
	}
	return commands
}

// mayJoin reports whether two requests in a slot may share a command.
func (bt *batch[Req, Res]) mayJoin(i, j, slot int) bool {
	b := bt.batcher
	return !b.moving.has(slot) || b.merge.Key(&bt.reqs[i]) == b.merge.Key(&bt.reqs[j])
}

// sortBySlot puts the requests in order of slot and then arrival, and returns the slot of each.
func (bt *batch[Req, Res]) sortBySlot() []int {
	slots, sorted := make([]int, len(bt.reqs)), make([]Req, len(bt.reqs))
	for i := range bt.reqs {
		slots[i] = Slot(bt.batcher.merge.Key(&bt.reqs[i]))*maxBatch + i
	}
	slices.Sort(slots)
	bt.order = make([]int, len(slots))
	for i, packed := range slots {
		from := packed % maxBatch
		sorted[i], bt.order[from], slots[i] = bt.reqs[from], i, packed/maxBatch
	}
	bt.reqs = sorted
	return slots
}

// splits reports whether a request that failed so has not run, and can succeed in a command of its own.
func (b *Batcher[Req, Res]) splits(err error) bool {
	return b.moving != nil && errors.Is(err, errMoving)
}

// read takes its results from the leading replies, and returns the rest.
func (bt *batch[Req, Res]) read(replies []Reply) []Reply {
	if bt.results = bt.oneRes[:]; len(bt.reqs) > 1 {
		bt.results = make([]Res, len(bt.reqs))
	}
	from := 0
	for i, to := range bt.ends {
		err := replies[i].err
		if err == nil {
			err = bt.batcher.merge.Read(replies[i], bt.reqs[from:to], bt.results[from:to])
		}
		if err != nil {
			if b := bt.batcher; b.splits(err) {
				b.moving.note(Slot(b.merge.Key(&bt.reqs[from])))
			}
			if bt.errs == nil {
				bt.errs = make([]error, len(bt.reqs))
			}
			for j := from; j < to; j++ {
				bt.errs[j] = err
			}
		}
		from = to
	}
	return replies[len(bt.ends):]
}
