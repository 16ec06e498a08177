package hub

import (
	"errors"
	"log/slog"
)

// A demoted master still serves its entries while no eviction reaches them, so
// they must not be believed. An instance learns of one from a refused command,
// from its probe, or from the first instance that did.

var (
	eventReadOnly = Event{"redis.readonly", slog.LevelError, "Redis refuses writes; the cache is bypassed"}

	errHeardReadOnly = errors.New("it refused another instance's write")
)

// ReadOnlyChannel is where instances name a node that has begun to refuse writes.
func (h *Hub) ReadOnlyChannel() string { return h.prefix + "~readonly" }

// HearReadOnly takes a message from ReadOnlyChannel. It holds until a probe finds otherwise.
func (h *Hub) HearReadOnly(name string) {
	for _, n := range h.nodes() {
		if n.name == name {
			n.markReadOnly(errHeardReadOnly)
		}
	}
}

func (n *Node) readOnly() bool { return n.refusal.Load() != nil }

func (n *Node) markReadOnly(cause error) (news bool) {
	// Once the monitor has gone, nothing would take the mark off.
	if n.hub.life.Err() != nil || !n.refusal.CompareAndSwap(nil, &cause) {
		return false
	}
	n.hub.outages.Add(1)
	n.wake()
	return true
}

// refusesWrites marks the node and tells the other instances, which even a replica lets it do.
func (n *Node) refusesWrites(cause error) {
	if h := n.hub; n.markReadOnly(cause) {
		h.plain.Start(Command{Key: *n.tag.Load(), Args: []any{"publish", h.ReadOnlyChannel(), n.name}})
	}
}

// recordWrites takes a probe's answer to its write, which is empty if it was accepted.
func (n *Node) recordWrites(refusal string) {
	if refusal != "" {
		n.refusesWrites(errors.New(refusal))
	} else if n.readOnly() {
		n.unsettle()
		n.refusal.Store(nil)
	}
}

// reportWrites reports a change since the monitor last looked. Where the change is
// made that cannot be done: a log handler may be waiting for that very round trip.
func (n *Node) reportWrites(wasReadOnly bool) (readOnly bool) {
	cause := n.refusal.Load()
	switch {
	case cause != nil && !wasReadOnly:
		n.hub.Report(eventReadOnly, n.name, *cause)
	case cause == nil && wasReadOnly:
		n.hub.Report(eventUp, n.name, nil)
	}
	return cause != nil
}
