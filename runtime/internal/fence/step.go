package fence

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

// Marks is the Lua that reads and writes tokens and fences.
//
//go:embed marks.lua
var Marks string

var (
	//go:embed step.lua
	stepSource string
	stepScript = hub.NewScript(Marks, stepSource).Repeatable()
)

// The letters of step.lua for an entry. Those for a tag are in upper case.
const (
	stepHold    = 'h'
	stepRenew   = 'n'
	stepLinger  = 'l'
	stepRelease = 'r'
	stepSet     = 's'
	stepToken   = 'T'
)

// recall is RECALL of marks.lua.
const recall = 10 * time.Second

type step struct {
	key, writer, entry string
	ms                 int64
	letter             byte
	evicts             bool // so local tiers are told of its stripe
	stripe             Stripe
}

type stepReply struct {
	value  string
	micros int64
}

// on returns a step that changes the target.
func (t Target) on(letter byte, writer string, d time.Duration) step {
	if t.Tag {
		letter -= 'a' - 'A'
	}
	return step{key: t.Key, letter: letter, writer: writer, ms: Millis(d), evicts: true, stripe: StripeOf(t.Key)}
}

func tokenStep(tag, random string, ttl time.Duration) step {
	return step{key: tag, letter: stepToken, writer: random, ms: Millis(max(ttl, recall))}
}

// letters holds each step's letter as an argument, boxed once.
var letters = func() (all [128]any) {
	for i := range all {
		all[i] = string(rune(i))
	}
	return all
}()

// Millis rounds a duration up to what Redis takes.
func Millis(d time.Duration) int64 { return (d - 1).Milliseconds() + 1 }

func newSteps(h *hub.Hub, channel string) *hub.Batcher[step, stepReply] {
	return hub.NewBatcher(h, hub.Merge[step, stepReply]{
		Key:    func(s *step) string { return s.key },
		OneKey: true,
		Size:   func(s *step) int { return len(s.entry) },
		Build: func(steps []step) hub.Command {
			c := stepScript.Begin(len(steps), 2+4*len(steps))
			c.Flat = true
			stripes := make([]byte, 0, stripeLen*len(steps))
			for i := range steps {
				if c.Args = append(c.Args, &steps[i].key); steps[i].evicts {
					stripes = steps[i].stripe.append(stripes)
				}
			}
			c.Args = append(c.Args, &channel, stripes)
			for i := range steps {
				s := &steps[i]
				c.Args = append(c.Args, letters[s.letter], &s.writer, &s.ms, &s.entry)
			}
			return c
		},
		Read: func(reply hub.Reply, steps []step, replies []stepReply) error {
			if len(reply.Strings) != len(steps)+1 {
				return fmt.Errorf("rediskit: %d replies to %d fence steps", len(reply.Strings), len(steps))
			}
			micros, err := strconv.ParseInt(reply.Strings[len(steps)], 10, 64)
			for i := range replies {
				replies[i] = stepReply{reply.Strings[i], micros}
			}
			return err
		},
	})
}

// Moment is when a load or a write began.
type Moment struct {
	// Uptime is no later than the moment.
	Uptime time.Duration
	// Micros is the time on the clock of Node, if that is set.
	Micros int64
	Node   *hub.Node
}

// quietSince reports whether the tag, which holds the reply's token or nothing,
// was last evicted before the moment.
func (f *Fences) quietSince(m Moment, tag string, reply stepReply) bool {
	evicted := reply.micros - recall.Microseconds()
	if reply.value != "" {
		if !IsToken(reply.value) {
			return false
		}
		evicted, _ = strconv.ParseInt(reply.value[len(tokenMark)+lease.TokenLen:], 10, 64)
	}
	if m.Node == f.hub.Node(tag) {
		return evicted < m.Micros
	}
	// Two servers' clocks cannot be compared, but two lengths of time can.
	return reply.micros-evicted > (hub.Uptime() - m.Uptime).Microseconds()
}

// Token is what a tag holds.
type Token struct {
	// Value is a token, or a fence.
	Value string
	// Quiet says that it is a token, and that no write has touched the tag since the given moment.
	Quiet bool
	Err   error
}

// Tokens returns the tags' tokens. It makes those that are missing, and has all last for ttl.
func (f *Fences) Tokens(ctx context.Context, tags []string, ttl time.Duration, since func(i int) Moment) []Token {
	tokens := make([]Token, len(tags))
	for i, r := range f.steps.DoAll(ctx, tokenSteps(tags, ttl)) {
		tokens[i] = Token{Value: r.Value.value, Err: r.Err}
		tokens[i].Quiet = r.Err == nil && since != nil && f.quietSince(since(i), tags[i], r.Value)
	}
	return tokens
}

// Extend has the tags last for ttl, without waiting. If it fails, entries only end early.
func (f *Fences) Extend(tags []string, ttl time.Duration) { f.steps.StartAll(tokenSteps(tags, ttl)) }

func tokenSteps(tags []string, ttl time.Duration) []step {
	steps, random := make([]step, len(tags)), lease.Token()
	for i, tag := range tags {
		steps[i] = tokenStep(tag, random, ttl)
	}
	return steps
}
