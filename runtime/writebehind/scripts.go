package writebehind

import (
	"context"
	"embed"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// version is that of the stored calls, which enqueue.lua writes.
const version = "1"

//go:embed *.lua
var sources embed.FS

var (
	enqueueScript  = script("enqueue")
	lookupScript   = script("shared", "lookup").Repeatable()
	overtakeScript = script("shared", "overtake")
	statusScript   = script("shared", "status").Repeatable()
	leaseScript    = script("shared", "lease")
	pageScript     = script("shared", "page").Repeatable()
	settleScript   = script("shared", "settle").Repeatable()
	reviveScript   = script("shared", "revive")
	restoreScript  = script("shared", "restore").Repeatable()
	doubtScript    = script("shared", "doubt").Repeatable()
	lettersScript  = script("shared", "letters").Repeatable()
	newestScript   = script("shared", "newest").Repeatable()
	keysScript     = script("shared", "keys").Repeatable()
)

func script(names ...string) *hub.Script {
	var pieces []string
	for _, name := range names {
		source, _ := sources.ReadFile(name + ".lua") // embedded, and every script runs in the tests
		pieces = append(pieces, string(source))
	}
	return hub.NewScript(pieces...)
}

// The places of a queue's keys in KEYS, which shared.lua describes.
const (
	callsKey = iota
	latestKey
	deadKey
	replayableKey
)

func redisKeys(prefix, name string) (keys []string) {
	for _, part := range []string{"calls", "latest", "dead", "replayable", "retries", "lease"} {
		keys = append(keys, prefix+"~queue:{q:"+name+"}:"+part)
	}
	return keys
}

// begin starts a merged command that takes the keys up to last, and args arguments.
func (q *Queue) begin(s *hub.Script, last, args int) hub.Command {
	c := s.Begin(last+1, args)
	for i := range last + 1 {
		c.Args = append(c.Args, &q.keys[i])
	}
	c.Flat = true
	return c
}

// run runs a script that takes all the keys and answers with a flat list.
func (q *Queue) run(ctx context.Context, s *hub.Script, args ...any) ([]string, error) {
	c := s.Command(q.keys, args...)
	c.Flat = true
	reply, err := q.hub.Do(ctx, c)
	return reply.Strings, err
}
