// Package pubsub sends typed messages, as JSON, to the subscribers of a topic on
// every instance. Nothing is stored: a subscriber that misses messages is told so.
package pubsub

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

const (
	// DefaultBuffer is how many messages wait for a subscriber, unless Config says otherwise.
	DefaultBuffer = 512
	// MaxMessage is the largest message, in bytes. Redis cuts off a subscriber for much larger ones.
	MaxMessage = 8 << 20
	// maxBuffered bounds the bytes that wait for one subscriber.
	maxBuffered = 2 * MaxMessage
)

var (
	//go:embed publish.lua
	publishSource string
	publishScript = hub.NewScript(publishSource)
)

var (
	// ErrGap says that messages were missed at this point, since the connection
	// broke or the subscriber fell behind. The subscription goes on.
	ErrGap = errors.New("pubsub: messages were missed")
	// ErrUndecodable matches the error for a message that is not of the
	// subscription's type. The subscription goes on.
	ErrUndecodable = errors.New("pubsub: a message cannot be decoded")
	// ErrClosed says that the subscription or its Kit was closed.
	ErrClosed = errors.New("pubsub: the subscription is closed")
)

// Config tunes subscriptions.
type Config struct {
	// Buffer is how many messages may wait for one subscriber before it gets a gap.
	Buffer int
}

// Topics publishes and subscribes to values of type T, on the topics that each
// call names. It is safe for concurrent use.
type Topics[T any] struct {
	link     *direct.Link
	receives hub.Meter
	buffer   int
	// nullable says that null is a value of T, and not a pointer to none.
	nullable bool
}

// New returns the Topics of type T. name stands for it in errors and reports.
func New[T any](kit *rediskit.Kit, name string, cfg Config) (*Topics[T], error) {
	link, err := direct.New((*hub.Hub)(kit), "pubsub", name, "")
	if err != nil {
		return nil, err
	}
	if cfg.Buffer < 0 {
		return nil, link.Wrap(fmt.Errorf("the buffer is %d; it cannot be negative", cfg.Buffer))
	}
	var zero T
	null, _ := json.Marshal(&zero) // a type that fails here fails each Publish
	nullable := string(null) == "null" && reflect.TypeFor[T]().Kind() != reflect.Pointer
	receives := link.Hub.Meter("pubsub", name, "receive")
	return &Topics[T]{link: link, receives: receives, buffer: cmp.Or(cfg.Buffer, DefaultBuffer), nullable: nullable}, nil
}

// Publish sends a value at most once. Its reply is the number of connections,
// one for each Kit, that the server passed it to.
func (t *Topics[T]) Publish(ctx context.Context, topic wire.Name, value T) wire.Reply {
	words, err := t.publishing(topic, value)
	h := t.link.Hub
	if err != nil || !h.Sharded() {
		return t.link.Write(ctx, words, err)
	}
	// The client sends a plain PUBLISH to any node, and messages that take different ones can overtake each other.
	words[0] = h.Prefix() + "~topic:" + h.TagBeside(words[1])
	return t.link.Reply(t.link.Do(ctx, direct.Call(publishScript, 1, words)))
}

// PublishAfter is Publish as an after-effect: it sends once, when any transaction
// of ctx has succeeded, and with retries. A failure is reported by the Kit.
func (t *Topics[T]) PublishAfter(ctx context.Context, topic wire.Name, value T) {
	words, err := t.publishing(topic, value)
	t.link.WriteAfter(ctx, words, err)
}

func (t *Topics[T]) publishing(topic wire.Name, value T) ([]string, error) {
	channel, topicErr := t.link.Key(topic)
	payload, err := t.encode(value, topic.IsRaw())
	if len(payload) > MaxMessage {
		err = fmt.Errorf("the message has %d bytes; the limit is %d MiB", len(payload), MaxMessage>>20)
	}
	return []string{"publish", channel, payload}, cmp.Or(topicErr, err)
}

// encode leaves text as it is on a raw topic, whose other users expect no quotes.
func (t *Topics[T]) encode(value T, raw bool) (string, error) {
	switch v := any(&value).(type) {
	case *string:
		if raw {
			return *v, nil
		}
	case *[]byte:
		if raw {
			return string(*v), nil
		}
	}
	payload, err := json.Marshal(&value)
	if string(payload) == "null" && !t.nullable {
		err = fmt.Errorf("the message is a nil %T", value)
	}
	return string(payload), err
}

func (t *Topics[T]) decode(payload string, raw bool, value *T) error {
	switch v := any(value).(type) {
	case *string:
		if raw {
			*v = payload
			return nil
		}
	case *[]byte:
		if raw {
			*v = []byte(payload)
			return nil
		}
	}
	if payload == "null" && !t.nullable {
		return errors.New("it is null")
	}
	return json.Unmarshal([]byte(payload), value)
}
