package effect

import (
	"context"
	_ "embed"
	"strconv"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

var (
	//go:embed receipt.lua
	receiptSource string
	//go:embed command.lua
	commandSource string

	commandScript = NewScript("", commandSource)
)

// Script is Lua that counts once although it is retried.
type Script struct{ guarded *hub.Script }

// NewScript returns a script for [Runner.Once]. The definitions, which must do
// nothing by themselves, come first and so keep their line numbers.
func NewScript(definitions, body string) Script {
	return Script{hub.NewScript(definitions, receiptSource, body).Repeatable()}
}

// Once returns a write that runs the script once. Its keys must share a slot.
func (r *Runner) Once(subject string, script Script, keys, args []string) Write {
	w := Write{Subject: subject}
	if len(keys) > 0 {
		w.Key = keys[0]
	}
	command := script.guarded.Begin(len(keys)+1, len(args)+1)
	for i := range keys {
		command.Args, w.Size = append(command.Args, &keys[i]), w.Size+len(keys[i])
	}
	receipt, number := new(string), new(string)
	command.Args = append(command.Args, receipt)
	for i := range args {
		command.Args, w.Size = append(command.Args, &args[i]), w.Size+len(args[i])
	}
	command.Args = append(command.Args, number)

	// The sender is taken at the first attempt, which a transaction may never make.
	var s *sender
	key := w.Key
	w.Send = func(ctx context.Context) error {
		if s == nil {
			s = r.senders.take()
			*receipt = r.hub.Prefix() + "~effect:" + r.hub.TagBeside(key) + s.id
			*number, command.Key = strconv.FormatUint(s.writes, 10), *receipt
		}
		_, err := r.hub.Do(ctx, command)
		return err
	}
	w.release = func() { r.senders.put(s) }
	return w
}

// Command returns a write that runs a command on one key or channel once.
func (r *Runner) Command(subject, key string, words []string) Write {
	return r.Once(subject, commandScript, []string{key}, words)
}

// A sender numbers its writes and has one under way at a time. So Redis keeps
// one receipt for each sender, not one for each write.
type sender struct {
	id     string
	writes uint64
}

const maxIdleSenders = 1024

type senders struct {
	mu   sync.Mutex
	idle []*sender
}

func (p *senders) take() *sender {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return &sender{id: lease.Token(), writes: 1}
	}
	s := p.idle[last]
	p.idle = p.idle[:last]
	s.writes++
	return s
}

func (p *senders) put(s *sender) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s != nil && len(p.idle) < maxIdleSenders {
		p.idle = append(p.idle, s)
	}
}
