package writebehind

import (
	"context"
	"slices"

	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

// fullName names a method in operations and events, where its own name would not tell it from others.
func (q *Queue) fullName(method string) string { return q.name + "/" + method }

func (c Config) meters(q *Queue, name string) (enqueues, applies hub.Meter) {
	name = q.fullName(name)
	return q.hub.Meter("writebehind", name, "enqueue", hub.Setting("flush", c.Flush), hub.Setting("queue", c.Queue),
			hub.Setting("attempts", c.Attempts), hub.Setting("timeout", c.Timeout), durable.Setting(c.Durability)),
		q.hub.Meter("writebehind", name, "apply")
}

func (q *Queue) gauge(ctx context.Context) observe.State {
	status, err := q.status(ctx)
	state := observe.Queue{Name: q.name, Unknown: err != nil, Queued: status.Queued, Dead: status.Dead}
	if status.Queued > 0 {
		state.Age = max(q.hub.Node(q.keys[0]).Now().Sub(status.Oldest), 0)
	}
	if status.Dead > 0 {
		reply, _ := q.run(ctx, newestScript) // the count stands without them
		for f := range slices.Chunk(reply, 3) {
			state.Letters = append(state.Letters, observe.DeadLetter{Time: timeOf(f[0]), Method: f[1], Error: f[2]})
		}
	}
	return observe.State{Queues: []observe.Queue{state}}
}
