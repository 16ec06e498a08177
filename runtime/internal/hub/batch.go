package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// batch is the requests of one round trip.
type batch[Req, Res any] struct {
	reqs     []Req
	bytes    int
	deadline time.Duration // counts from the first request, so that queueing is inside the timeout
	worker   *worker

	done     chan struct{}
	timedOut bool // if so the worker may still be writing the fields below
	results  []Res
	errs     []error // nil while all is well

	// A lone call finds all that it needs here, in one allocation.
	oneReq [1]Req
	oneRes [1]Res
}

func newBatch[Req, Res any](expected int, deadline time.Duration) *batch[Req, Res] {
	b := &batch[Req, Res]{deadline: deadline, done: make(chan struct{})}
	b.reqs = b.oneReq[:0]
	if expected > 1 {
		b.reqs = make([]Req, 0, min(expected+expected/2, defaultMerge))
	}
	return b
}

func (b *batch[Req, Res]) full() bool { return len(b.reqs) == maxBatch || b.bytes >= maxBatchBytes }

// Pending is a request's place in a batch. The zero value stands for a node that is down.
type Pending[Req, Res any] struct {
	batch *batch[Req, Res]
	index int
}

// Wait returns the result, as [Batcher.Do] does.
func (s Pending[Req, Res]) Wait(ctx context.Context) (Res, error) {
	var zero Res
	b := s.batch
	if b == nil {
		return zero, ErrDown
	}
	if ended := ctx.Done(); ended == nil {
		<-b.done
	} else {
		select {
		case <-b.done:
		case <-ended:
			return zero, ctx.Err()
		}
	}
	switch {
	case b.timedOut:
		return zero, errTimeout
	case b.errs != nil && b.errs[s.index] != nil:
		return zero, b.errs[s.index]
	}
	return b.results[s.index], nil
}

// send makes the batch's round trip and records its results.
func (b *Batcher[Req, Res]) send(ctx context.Context, node *Node, bt *batch[Req, Res]) {
	n := len(bt.reqs)
	bt.results = bt.oneRes[:]
	if n > 1 {
		bt.results = make([]Res, n)
	}
	defer func() {
		// No caller's recover can reach this goroutine, and the client's hooks run on it.
		if p := recover(); p != nil {
			bt.errs = slices.Repeat([]error{fmt.Errorf("rediskit: panic in a round trip: %v", p)}, n)
		}
	}()
	if n == 1 || b.merge.Max == 1 || !b.hub.slotted {
		bt.errs = b.sendRuns(ctx, node, bt.reqs, bt.results, nil)
		return
	}

	order, slots := b.sortBySlot(bt.reqs)
	reqs, results := make([]Req, n), make([]Res, n)
	for i, from := range order {
		reqs[i] = bt.reqs[from]
	}
	errs := b.sendRuns(ctx, node, reqs, results, slots)
	if errs != nil {
		bt.errs = make([]error, n)
	}
	for i, from := range order {
		bt.results[from] = results[i]
		if errs != nil {
			bt.errs[from] = errs[i]
		}
	}
}

// sortBySlot returns the requests' indexes by slot and then arrival, and the slot of each.
func (b *Batcher[Req, Res]) sortBySlot(reqs []Req) (order, slots []int) {
	order, slots = make([]int, len(reqs)), make([]int, len(reqs))
	for i := range reqs {
		order[i] = Slot(b.merge.Key(&reqs[i]))*maxBatch + i
	}
	slices.Sort(order)
	for i, packed := range order {
		order[i], slots[i] = packed%maxBatch, packed/maxBatch
	}
	return order, slots
}

// sendRuns sends one command for each run of requests that may be merged.
func (b *Batcher[Req, Res]) sendRuns(ctx context.Context, node *Node, reqs []Req, results []Res, slots []int) (errs []error) {
	commands, ends := make([]Command, 0, 1), make([]int, 0, 1)
	for from := 0; from < len(reqs); {
		to := from + 1
		for to < len(reqs) && to-from < b.merge.Max && (slots == nil || slots[to] == slots[from]) {
			to++
		}
		commands, ends = append(commands, b.merge.Build(reqs[from:to])), append(ends, to)
		from = to
	}
	replies := slices.Grow(make([]Reply, 0, 1), len(commands))[:len(commands)]
	b.hub.exchange(ctx, commands, replies)

	from := 0
	for i, to := range ends {
		err := replies[i].err
		switch {
		case err == nil:
			err = b.merge.Read(replies[i], reqs[from:to], results[from:to])
		case ctx.Err() == nil && errors.Is(err, ErrUnavailable):
			node.suspect(err)
		}
		if err != nil {
			if errs == nil {
				errs = make([]error, len(reqs))
			}
			for j := from; j < to; j++ {
				errs[j] = err
			}
		}
		from = to
	}
	return errs
}
