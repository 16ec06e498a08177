package hub

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strings"
)

// Script is a Lua script. Unless it is made Repeatable, a lost reply is an
// error and never makes it run again.
type Script struct {
	source, sha any // boxed once, as every command needs them so
	repeatable  bool
}

// NewScript joins pieces of Lua, such as shared functions and a body, into a script.
func NewScript(pieces ...string) *Script {
	source := strings.Join(pieces, "\n")
	sum := sha1.Sum([]byte(source))
	return &Script{source: source, sha: hex.EncodeToString(sum[:])}
}

// Repeatable returns the script marked as harmless to run twice, so that the client may retry it.
func (s Script) Repeatable() *Script {
	s.repeatable = true
	return &s
}

// Command returns a call of the script. All keys must be in one slot.
func (s *Script) Command(keys []string, args ...any) Command {
	c := s.Begin(len(keys), len(args))
	for _, key := range keys {
		c.Args = append(c.Args, key)
	}
	c.Args = append(c.Args, args...)
	if len(keys) > 0 {
		c.Key = keys[0]
	}
	return c
}

// Begin returns a call of the script with room for its keys and then its
// arguments, which the caller appends to Args.
func (s *Script) Begin(keys, args int) Command {
	all := append(make([]any, 0, 3+keys+args), "evalsha", s.sha, keys)
	return Command{Args: all, Repeatable: s.repeatable, script: s}
}

// Command is one command for Redis. Nothing that it refers to may change once
// it is handed over, since it can be sent after its caller has left.
type Command struct {
	// Key picks the node in [Hub.Do].
	Key string
	// Args starts with the command's name in lower case. A *string saves the allocation of boxing a string.
	Args []any
	// Repeatable lets the client send the command again after a lost reply.
	Repeatable bool
	// Flat reads an array of strings, numbers and nils into Reply.Strings, which is faster than Reply.Value.
	Flat bool

	script *Script
}

// size counts the arguments that can be large: the text behind pointers.
func (c *Command) size() (bytes int) {
	for _, arg := range c.Args {
		if word, ok := arg.(*string); ok {
			bytes += len(*word)
		}
	}
	return bytes
}

// Reply is the answer to a Command.
type Reply struct {
	// Value is as in redis.Cmd, and nil for a nil reply.
	Value any
	// Strings answers a Flat command. A nil element is "".
	Strings []string

	err  error
	lost bool // err is the connection's, not the server's
}

// exchange sends the commands in one round trip, and again with their source
// those whose script the server lacks, which therefore have not run.
func (h *Hub) exchange(ctx context.Context, commands []Command, replies []Reply) {
	h.transmit(ctx, commands, replies)
	var loaded []*Script
	resend(ctx, h.transmit, commands, replies, func(c *Command, failed *Reply) bool {
		if c.script == nil || !lacksScript(failed.err) {
			return false
		}
		// In a pipeline to one server the first EVAL loads the script for the rest.
		if h.Sharded() || !slices.Contains(loaded, c.script) {
			c.Args, loaded = append([]any{"eval", c.script.source}, c.Args[2:]...), append(loaded, c.script)
		}
		return true
	})
}

// transmit sends the commands in one round trip. The client retries no pipeline that
// holds a command which may run only once, so after a lost reply the others go again without it.
func (h *Hub) transmit(ctx context.Context, commands []Command, replies []Reply) {
	h.link.transmit(ctx, commands, replies)
	if len(commands) > 1 && slices.ContainsFunc(commands, func(c Command) bool { return !c.Repeatable }) {
		resend(ctx, h.link.transmit, commands, replies, func(c *Command, failed *Reply) bool { return c.Repeatable && failed.lost })
	}
}

// resend sends again the failed commands that pick accepts, and perhaps changes, and replaces their replies.
func resend(ctx context.Context, send func(context.Context, []Command, []Reply), commands []Command, replies []Reply, pick func(*Command, *Reply) bool) {
	var again []Command
	var positions []int
	for i := range commands {
		if replies[i].err != nil && pick(&commands[i], &replies[i]) {
			again, positions = append(again, commands[i]), append(positions, i)
		}
	}
	if len(again) == 0 || ctx.Err() != nil {
		return
	}
	second := make([]Reply, len(again))
	send(ctx, again, second)
	for i, position := range positions {
		replies[position] = second[i]
	}
}

func newPipeline(h *Hub) *Batcher[Command, Reply] {
	return NewBatcher(h, Merge[Command, Reply]{
		Max:   1,
		Key:   func(c *Command) string { return c.Key },
		Size:  (*Command).size,
		Build: func(one []Command) Command { return one[0] },
		Read: func(reply Reply, _ []Command, one []Reply) error {
			one[0] = reply
			return nil
		},
	})
}

// Do sends one command, in a pipeline with those of concurrent calls.
func (h *Hub) Do(ctx context.Context, c Command) (Reply, error) { return h.plain.Do(ctx, c) }

// DoAll sends several commands in one round trip, as [Batcher.DoAll] does.
func (h *Hub) DoAll(ctx context.Context, commands []Command) []Result[Reply] {
	return h.plain.DoAll(ctx, commands)
}
