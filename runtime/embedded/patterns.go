package embedded

import (
	"maps"
	"slices"
	"sync"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// patterns serves PSUBSCRIBE in miniredis's place. Redis sends a message once
// for each of a connection's patterns that matches, and miniredis only for one of
// them, so a Kit's subscribers would take messages from each other.
type patterns struct {
	mini *miniredis.Miniredis

	mu     sync.Mutex
	leaves map[*server.Peer]map[string]func()
	idle   []*miniredis.Subscriber // miniredis cannot be made to forget one
}

func servePatterns(mini *miniredis.Miniredis) {
	p := &patterns{mini: mini, leaves: map[*server.Peer]map[string]func(){}}
	mini.Server().SetPreHook(p.handle)
}

func (p *patterns) handle(peer *server.Peer, command string, names ...string) (handled bool) {
	switch {
	case command == "PSUBSCRIBE" && len(names) > 0:
		p.change(peer, "psubscribe", names, p.join)
	case command == "PUNSUBSCRIBE":
		p.change(peer, "punsubscribe", names, p.leave)
	default:
		return false
	}
	return true
}

// change applies a command to the named patterns, or to all of the peer's if there are none.
func (p *patterns) change(peer *server.Peer, command string, names []string, apply func(*server.Peer, string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leaves[peer] == nil {
		p.leaves[peer] = map[string]func(){}
		peer.OnDisconnect(func() { p.forget(peer) })
	}
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(p.leaves[peer]))
	}
	for _, name := range names {
		apply(peer, name)
		peer.Block(func(w *server.Writer) {
			w.WritePushLen(3)
			w.WriteBulk(command)
			w.WriteBulk(name)
			w.WriteInt(len(p.leaves[peer]))
		})
	}
}

func (p *patterns) join(peer *server.Peer, pattern string) {
	if p.leaves[peer][pattern] != nil {
		return
	}
	if len(p.idle) == 0 {
		p.idle = append(p.idle, p.mini.NewSubscriber())
	}
	subscriber := p.idle[0]
	p.idle = p.idle[1:]
	stop := make(chan struct{})
	go forward(subscriber.Pmessages(), peer, stop)
	subscriber.Psubscribe(pattern)
	p.leaves[peer][pattern] = func() {
		subscriber.Punsubscribe(pattern)
		stop <- struct{}{}
		p.idle = append(p.idle, subscriber)
	}
}

func (p *patterns) leave(peer *server.Peer, pattern string) {
	if leave := p.leaves[peer][pattern]; leave != nil {
		leave()
		delete(p.leaves[peer], pattern)
	}
}

func (p *patterns) forget(peer *server.Peer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, leave := range p.leaves[peer] {
		leave()
	}
	delete(p.leaves, peer)
}

func forward(messages <-chan miniredis.PubsubPmessage, peer *server.Peer, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case m := <-messages:
			peer.Block(func(w *server.Writer) {
				w.WritePushLen(4)
				for _, word := range []string{"pmessage", m.Pattern, m.Channel, m.Message} {
					w.WriteBulk(word)
				}
				w.Flush()
			})
		}
	}
}
