package idempotent

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed lua/record.lua
	recordSource string
	//go:embed lua/begin.lua
	beginSource string
	//go:embed lua/hold.lua
	holdSource string
	//go:embed lua/finish.lua
	finishSource string
	//go:embed lua/resolve.lua
	resolveSource string
	//go:embed lua/read.lua
	readSource string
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

// replyWidth is how many strings a script answers for each record.
const replyWidth = 4

// records are the operations on the records of one Kit.
type records struct{ begin, hold, finish, resolve, read operation }

func recordsOf(h *hub.Hub) *records {
	return hub.Shared(h, "", func() *records {
		return &records{
			begin:   newOperation(h, beginSource),
			hold:    newOperation(h, holdSource),
			finish:  newOperation(h, finishSource),
			resolve: newOperation(h, resolveSource),
			read:    newOperation(h, readSource),
		}
	})
}

// operation runs one script for the changes of concurrent calls. Tokens make each harmless to repeat.
type operation struct{ batcher *hub.Batcher[change, record] }

func newOperation(h *hub.Hub, source string) operation {
	script := hub.NewScript(recordSource, source).Repeatable()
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
	if len(reply.Strings) != replyWidth*len(changes) {
		return fmt.Errorf("idempotent: a script answered %d values for %d records", len(reply.Strings), len(changes))
	}
	for i := range results {
		fields := reply.Strings[replyWidth*i:]
		switch state := slices.Index(stateNames[:], fields[0]); {
		case fields[0] == "owned":
			results[i] = record{owned: true, state: changes[i].state}
		case state < 0:
			results[i] = record{foreign: true}
		default:
			results[i] = record{state: State(state), args: fields[1], detail: fields[2]}
			if since, err := strconv.ParseInt(fields[3], 10, 64); err == nil {
				results[i].since = time.UnixMilli(since)
			}
		}
	}
	return nil
}
