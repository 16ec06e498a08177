package hub

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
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

// Reply is the answer to a Command.
type Reply struct {
	// Value is as in redis.Cmd, and nil for a nil reply.
	Value any
	// Strings answers a Flat command. A nil element is "".
	Strings []string

	err error
}

// exchange sends the commands in one round trip, and again with their source
// those whose script the server lacks, which therefore have not run.
func (h *Hub) exchange(ctx context.Context, commands []Command, replies []Reply) {
	h.link.transmit(ctx, commands, replies)
	var again []Command
	var positions []int
	loaded := map[*Script]bool{}
	for i, c := range commands {
		if c.script == nil || replies[i].err == nil || !lacksScript(replies[i].err) {
			continue
		}
		// In a pipeline to one server the first EVAL loads the script for the rest.
		if !loaded[c.script] || h.Sharded() {
			c.Args = append([]any{"eval", c.script.source}, c.Args[2:]...)
			loaded[c.script] = true
		}
		again, positions = append(again, c), append(positions, i)
	}
	if len(again) == 0 {
		return
	}
	second := make([]Reply, len(again))
	h.link.transmit(ctx, again, second)
	for i, position := range positions {
		replies[position] = second[i]
	}
}

func newPipeline(h *Hub) *Batcher[Command, Reply] {
	return NewBatcher(h, Merge[Command, Reply]{
		Max:   1,
		Key:   func(c *Command) string { return c.Key },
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
