package pubsub

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"runtime"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

var (
	eventGap         = hub.Event{Kind: "pubsub.gap", Level: slog.LevelWarn, Message: "a subscriber missed messages"}
	eventUndecodable = hub.Event{Kind: "pubsub.undecodable", Level: slog.LevelWarn, Message: "a message cannot be decoded"}
)

// Message is a value that was published.
type Message[T any] struct {
	// Topic is as it was published to: without the namespace, and not escaped.
	Topic string
	Value T
}

// Subscription receives the messages of a topic or pattern, in the order of
// each publisher's calls; on a Cluster or Ring, of its calls for one topic.
// Concurrent readers each get a share of them.
type Subscription[T any] struct {
	topics *Topics[T]
	raw    bool
	inbox  *inbox
	stop   func()
}

// Subscribe returns once the subscription stands, so that it gets all that is
// published later. A topic with *, ? or [ in its format is a pattern. ctx bounds
// only this call: the subscription lasts until it or the Kit is closed.
func (t *Topics[T]) Subscribe(ctx context.Context, topic wire.Name) (*Subscription[T], error) {
	h := t.link.Hub
	life := lifeOf(h)
	if life.Err() != nil {
		return nil, ErrClosed
	}
	resolve, subscribe := topic.In, bus.Of(h).Subscribe
	if topic.IsPattern() {
		resolve, subscribe = topic.PatternIn, bus.Of(h).SubscribePattern
	}
	channel, err := resolve(h.Prefix())
	if err == nil && !h.Sharded() && !h.Node(channel).Up() {
		err = hub.ErrDown
	}
	if err != nil {
		return nil, t.link.Wrap(err)
	}

	in := newInbox(t.buffer, h.Prefix()+"~")
	standing := subscribe(channel, bus.Handler{Message: in.deliver, Ready: in.ready, Lost: in.lose})
	unwatch := context.AfterFunc(life, in.end)
	s := &Subscription[T]{topics: t, raw: topic.IsRaw(), inbox: in, stop: func() {
		unwatch()
		standing.Close()
		in.discard()
	}}
	if err := standing.Wait(ctx); err != nil {
		s.stop()
		return nil, t.link.Wrap(err)
	}
	runtime.AddCleanup(s, func(stop func()) { stop() }, s.stop) // for one that is dropped without Close
	return s, nil
}

type life struct{ context.Context }

// lifeOf returns a context that ends when the Kit closes.
func lifeOf(h *hub.Hub) context.Context {
	return hub.Shared(h, "", func() life {
		given := make(chan context.Context, 1)
		if h.Go(func(ctx context.Context) { given <- ctx }) {
			return life{<-given}
		}
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		return life{ended}
	}).Context
}

// Next waits for the next message. After ErrGap, ErrUndecodable or ctx's error
// it can be called again; ErrClosed is the end.
func (s *Subscription[T]) Next(ctx context.Context) (Message[T], error) {
	link := s.topics.link
	item, err := s.inbox.next(ctx)
	if err != nil {
		if errors.Is(err, ErrGap) {
			link.Hub.Report(eventGap, link.Name, nil)
		}
		runtime.KeepAlive(s)
		return Message[T]{}, err
	}
	m := Message[T]{Topic: s.topicOf(item.channel)}
	decode := func(context.Context) error { return s.topics.decode(item.payload, s.raw, &m.Value) }
	if err := s.topics.receives.Do(ctx, decode); err != nil {
		link.Hub.Report(eventUndecodable, link.Name, err)
		return Message[T]{Topic: m.Topic}, fmt.Errorf("%w: on the topic %q, as %T: %w", ErrUndecodable, m.Topic, m.Value, err)
	}
	return m, nil
}

func (s *Subscription[T]) topicOf(channel string) string {
	if s.raw {
		return channel
	}
	topic := strings.TrimPrefix(channel, s.topics.link.Hub.Prefix())
	if text, err := key.Unescape(topic); err == nil {
		return text
	}
	return topic
}

// All yields what Next returns, gaps and undecodable messages included. It ends
// when ctx does or the subscription is closed. Leaving the loop does not close it.
func (s *Subscription[T]) All(ctx context.Context) iter.Seq2[Message[T], error] {
	return func(yield func(Message[T], error) bool) {
		for {
			m, err := s.Next(ctx)
			if err != nil && !errors.Is(err, ErrGap) && !errors.Is(err, ErrUndecodable) || !yield(m, err) {
				return
			}
		}
	}
}

// Close ends the subscription, drops what waits, and wakes its readers. It always returns nil.
func (s *Subscription[T]) Close() error {
	s.stop()
	return nil
}
