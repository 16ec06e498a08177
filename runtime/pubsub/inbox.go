package pubsub

import (
	"context"
	"strings"
	"sync"
)

// inbox holds what waits for one subscriber. Adding never blocks, since one
// goroutine serves all of a Kit's subscribers.
type inbox struct {
	limit   int
	private string // the start of the runtime's own channels, which a pattern may match
	arrived chan struct{}

	mu       sync.Mutex
	items    []item
	messages int
	bytes    int
	lost     bool
	ended    bool
}

// item is a message, or the place where some are missing.
type item struct {
	channel, payload string
	gap              bool
}

func newInbox(limit int, private string) *inbox {
	return &inbox{limit: limit, private: private, arrived: make(chan struct{}, 1)}
}

func (in *inbox) deliver(channel, payload string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.lost || in.ended || strings.HasPrefix(channel, in.private):
	case in.messages >= in.limit || in.bytes+len(payload) > maxBuffered:
		in.addGap()
	default:
		in.items = append(in.items, item{channel: channel, payload: payload})
		in.messages, in.bytes = in.messages+1, in.bytes+len(payload)
		in.wake()
	}
}

func (in *inbox) lose() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lost = true
}

// ready reports the gap of a lost connection only now, so that state which the
// subscriber reloads because of it is kept current by messages.
func (in *inbox) ready() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.lost && !in.ended {
		in.addGap()
	}
	in.lost = false
}

func (in *inbox) addGap() {
	if n := len(in.items); n == 0 || !in.items[n-1].gap {
		in.items = append(in.items, item{gap: true})
		in.wake()
	}
}

// end lets readers finish what waits.
func (in *inbox) end() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ended = true
	in.wake()
}

func (in *inbox) discard() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.items, in.ended = nil, true
	in.wake()
}

func (in *inbox) wake() {
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

func (in *inbox) next(ctx context.Context) (item, error) {
	if err := ctx.Err(); err != nil {
		return item{}, err
	}
	for {
		if first, ok, err := in.take(); ok {
			return first, err
		}
		select {
		case <-in.arrived:
		case <-ctx.Done():
			return item{}, ctx.Err()
		}
	}
}

func (in *inbox) take() (first item, ok bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.items) > 1 || in.ended {
		in.wake() // there is something for another reader too
	}
	if len(in.items) == 0 {
		return first, in.ended, ErrClosed
	}
	first, in.items[0] = in.items[0], item{}
	in.items = in.items[1:]
	if first.gap {
		return first, true, ErrGap
	}
	in.messages, in.bytes = in.messages-1, in.bytes-len(first.payload)
	return first, true, nil
}
