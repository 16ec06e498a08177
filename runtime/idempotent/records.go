package idempotent

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// change is what one call asks of a record, as record.lua describes it.
type change struct {
	key, token, args string
	state            State
	detail           string
	lease, life      time.Duration
}

// record is a record after a change.
type record struct {
	owned   bool // the change was made; of the rest only the state is set then
	foreign bool // this release cannot read it
	state   State
	args    string
	detail  string
	since   time.Time
}

// records are the operations on the records of one Kit.
type records struct{ write, hold, resolve, read operation }

func recordsOf(h *hub.Hub) *records {
	return hub.Shared(h, "", func() *records {
		return &records{
			write:   newOperation(h, writeScript),
			hold:    newOperation(h, holdScript),
			resolve: newOperation(h, resolveScript),
			read:    newOperation(h, readScript),
		}
	})
}

// operation runs one script for the changes of concurrent calls. Tokens make each harmless to repeat.
type operation struct{ batcher *hub.Batcher[change, record] }

func newOperation(h *hub.Hub, script *hub.Script) operation {
	return operation{hub.NewBatcher(h, hub.Merge[change, record]{
		Key:   func(c *change) string { return c.key },
		Size:  func(c *change) int { return len(c.detail) },
		Build: func(changes []change) hub.Command { return command(script, changes) },
		Read:  readRecords,
	})}
}

func (o operation) do(ctx context.Context, c change) (record, error) {
	rec, err := o.batcher.Do(ctx, c)
	if rec.foreign {
		return record{}, errForeign
	}
	return rec, err
}

func command(script *hub.Script, changes []change) hub.Command {
	cmd := script.Begin(len(changes), 6*len(changes))
	cmd.Flat = true
	for i := range changes {
		cmd.Args = append(cmd.Args, &changes[i].key)
	}
	for i := range changes {
		c := &changes[i]
		cmd.Args = append(cmd.Args, &c.token, &c.args, &stateNames[c.state], &c.detail, c.lease.Milliseconds(), c.life.Milliseconds())
	}
	return cmd
}

func readRecords(reply hub.Reply, changes []change, results []record) error {
	if len(reply.Strings) != len(changes) {
		return fmt.Errorf("idempotent: a script answered %d values for %d records", len(reply.Strings), len(changes))
	}
	for i, text := range reply.Strings {
		if results[i] = (record{owned: true, state: changes[i].state}); text != "owned" {
			results[i] = parseRecord(text)
		}
	}
	return nil
}

func parseRecord(text string) record {
	name, text, _ := strings.Cut(text, " ")
	args, text, _ := strings.Cut(text, " ")
	since, detail, _ := strings.Cut(text, " ")
	state := slices.Index(stateNames[:], name)
	if state < 0 {
		return record{foreign: true}
	}
	rec := record{state: State(state), args: args, detail: detail}
	if millis, err := strconv.ParseInt(since, 10, 64); err == nil {
		rec.since = time.UnixMilli(millis)
	}
	return rec
}
