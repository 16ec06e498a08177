// Package direct sends the commands of the primitives for which Redis is the
// implementation: script, command, geo, unique and pubsub.
package direct

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// Link is one named operation's way to Redis.
type Link struct {
	Hub     *hub.Hub
	Effects *effect.Runner
	Meter   hub.Meter
	Name    string
	// Prefix starts every key that is not raw.
	Prefix string

	pkg string
}

// New returns a link whose errors start with pkg and name, and whose keys are apart from other scopes'.
func New(h *hub.Hub, pkg, name, scope string, policy ...string) (*Link, error) {
	if err := hub.CheckNamed(h, pkg, name); err != nil {
		return nil, err
	}
	l := &Link{Hub: h, Effects: effect.Of(h), Name: name, Prefix: h.Prefix(), pkg: pkg}
	l.Meter = h.Meter(pkg, name, "call", policy...)
	if scope != "" {
		l.Prefix += "~name:" + string(key.String(nil, scope)) + ":"
	}
	return l, nil
}

// Key returns a name as Redis knows it.
func (l *Link) Key(name wire.Name) (string, error) { return name.In(l.Prefix) }

// Wrap puts the package and the operation before an error. It keeps nil.
func (l *Link) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", l.pkg, l.Name, err)
}

// Reply returns a reply of this operation.
func (l *Link) Reply(value any, err error) wire.Reply {
	return wire.NewReply(l.Name, value, l.Wrap(err))
}

// Do sends a command, in a pipeline with those of concurrent calls.
func (l *Link) Do(ctx context.Context, c hub.Command) (any, error) {
	span := l.Meter.Begin(ctx)
	reply, err := l.Hub.Do(span.Context, c)
	span.End(hub.OutcomeOf(err))
	return reply.Value, err
}

// Read sends a command that changes nothing, whose second word is its key. It
// does nothing if the words came with an error.
func (l *Link) Read(ctx context.Context, words []string, err error) wire.Reply {
	return l.plain(ctx, words, err, true)
}

// Write is Read for a command that runs at most once.
func (l *Link) Write(ctx context.Context, words []string, err error) wire.Reply {
	return l.plain(ctx, words, err, false)
}

func (l *Link) plain(ctx context.Context, words []string, err error, repeatable bool) wire.Reply {
	if err != nil {
		return l.Reply(nil, err)
	}
	c := Plain(words)
	c.Repeatable = repeatable
	return l.Reply(l.Do(ctx, c))
}

// WriteAfter is Write as an after-effect.
func (l *Link) WriteAfter(ctx context.Context, words []string, err error) {
	if err != nil {
		l.Drop(ctx, err)
		return
	}
	l.Effects.Run(ctx, l.Effects.Command(l.Name, words[1], words))
}

// Drop reports an after-effect that cannot be sent.
func (l *Link) Drop(ctx context.Context, err error) {
	l.Effects.Run(ctx, effect.Write{Subject: l.Name, Err: l.Wrap(err)})
}

// Plain returns the command made of words, of which the second is its key.
func Plain(words []string) hub.Command {
	return hub.Command{Key: words[1], Args: point(make([]any, 0, len(words)), words)}
}

// Call returns a call of a script, whose keys are the first of words.
func Call(script *hub.Script, keys int, words []string) hub.Command {
	c := script.Begin(keys, len(words)-keys)
	if c.Args = point(c.Args, words); keys > 0 {
		c.Key = words[0]
	}
	return c
}

func point(args []any, words []string) []any {
	for i := range words {
		args = append(args, &words[i])
	}
	return args
}
