// Package command runs plain single-key commands, such as GET, HSET and ZRANGE.
// Concurrent calls share a pipeline, and a command that writes runs at most once.
package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rediskitgen/rediskit/internal/commands"
	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// Config says which command to run.
type Config struct {
	// Command is its name, such as "HGET". One that blocks or takes several keys is refused.
	Command string
	// Scope, if set, keeps the keys apart from those of every other scope. It is the Name of a generated config.
	Scope string
}

// Command is one kind of command. It is safe for concurrent use.
type Command struct {
	link *direct.Link
	verb string
	info commands.Command
	min  int // words, with the name and the key
}

// New returns a command. name stands for it in errors and reports.
func New(kit *rediskit.Kit, name string, cfg Config) (*Command, error) {
	link, err := direct.New((*hub.Hub)(kit), "command", name, cfg.Scope, strings.ToUpper(cfg.Command))
	if err != nil {
		return nil, err
	}
	verb := strings.ToLower(strings.TrimSpace(cfg.Command))
	info, ok := commands.Lookup(verb)
	if !ok {
		return nil, link.Wrap(fmt.Errorf("%q is not a plain single-key command; use a script", cfg.Command))
	}
	return &Command{link: link, verb: verb, info: info, min: 2 + info.Min()}, nil
}

// errNothing stands for a command whose list is empty, which Redis would call a syntax error.
var errNothing = errors.New("nothing to do")

// Do runs the command on a key.
func (c *Command) Do(ctx context.Context, key wire.Name, args ...wire.Arg) wire.Reply {
	words, err := c.words(key, args)
	switch {
	case errors.Is(err, errNothing):
		return c.doNothing(ctx, words[1])
	case c.info.Writes:
		return c.link.Write(ctx, words, err)
	case c.info.Reply == commands.Lifetime && err == nil:
		return c.lifetime(ctx, words)
	}
	return c.link.Read(ctx, words, err)
}

// DoAfter runs the command as an after-effect: once, when any transaction of
// ctx has succeeded, and with retries. A failure is reported by the Kit.
func (c *Command) DoAfter(ctx context.Context, key wire.Name, args ...wire.Arg) {
	if words, err := c.words(key, args); !errors.Is(err, errNothing) {
		c.link.WriteAfter(ctx, words, err)
	}
}

func (c *Command) words(key wire.Name, args []wire.Arg) ([]string, error) {
	resolved, err := c.link.Key(key)
	words := append(make([]string, 0, 2+len(args)), c.verb, resolved)
	for i := 0; i < len(args) && err == nil; i++ {
		words, err = args[i].AppendTo(words)
	}
	switch {
	case err != nil:
		return nil, err
	case len(words) == 2 && len(args) > 0 && c.info.Tail >= commands.Values:
		return words, errNothing
	case len(words) < c.min || len(words) > c.min && c.info.Tail == commands.Fixed:
		return nil, fmt.Errorf("got %d arguments; want %s", len(words)-2, strings.TrimSpace(strings.ToUpper(c.verb)+" key "+c.info.Usage))
	}
	return words, nil
}

// doNothing answers as the command would if it took an empty list.
func (c *Command) doNothing(ctx context.Context, key string) wire.Reply {
	switch {
	case strings.Contains(c.verb, "push"):
		return c.link.Read(ctx, []string{"llen", key}, nil)
	case c.info.Reply == commands.List:
		return c.link.Reply([]any{}, nil)
	case c.info.Reply == commands.Count:
		return c.link.Reply(int64(0), nil)
	}
	return c.link.Reply(nil, nil)
}

// lifetime answers nil, as other commands do, where TTL and PTTL say that there is no such key.
func (c *Command) lifetime(ctx context.Context, words []string) wire.Reply {
	const noKey = int64(-2)
	read := direct.Plain(words)
	read.Repeatable = true
	value, err := c.link.Do(ctx, read)
	if value == noKey {
		value = nil
	}
	return c.link.Reply(value, err)
}
