package breaker

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
)

var (
	//go:embed state.lua
	stateSource string
	//go:embed read.lua
	readSource string
	//go:embed report.lua
	reportSource string
	//go:embed claim.lua
	claimSource string
	//go:embed settle.lua
	settleSource string
	//go:embed force.lua
	forceSource string

	readScript   = hub.NewScript(stateSource, readSource).Repeatable()
	reportScript = hub.NewScript(stateSource, reportSource)
	claimScript  = hub.NewScript(stateSource, claimSource).Repeatable()
	settleScript = hub.NewScript(stateSource, settleSource).Repeatable()
	forceScript  = hub.NewScript(stateSource, forceSource).Repeatable()
)

// answer is the reply of every script, as state.lua describes it.
type answer struct {
	open              bool
	epoch, serverTime int64
	left, wait        time.Duration
}

func (c *circuit) key() string {
	if c.by == "" {
		return c.group.channel
	}
	return string(key.String([]byte(c.group.channel+":"), c.by))
}

// run calls a script on the circuit's key, and adopts the state that it answers.
func (c *circuit) run(ctx context.Context, script *hub.Script, args ...any) (answer, error) {
	g := c.group
	command := script.Begin(1, 4+len(args))
	command.Key = c.key()
	command.Args = append(command.Args, command.Key, g.channel, c.by, g.window.Microseconds(), g.open.Microseconds())
	command.Args = append(command.Args, args...)

	sent := hub.Uptime()
	reply, err := g.hub.Do(ctx, command)
	var a answer
	if err == nil {
		a, err = answerOf(reply.Value)
	}
	if err != nil {
		if ctx.Err() == nil {
			go g.hub.Report(eventAlone, g.name, err) // a log handler may be waiting for this very round
		}
		return a, err
	}
	c.mu.Lock()
	defer c.unlock()
	c.adopt(a, sent)
	return a, nil
}

func answerOf(reply any) (answer, error) {
	var n [5]int64
	values, _ := reply.([]any)
	if len(values) != len(n) {
		return answer{}, fmt.Errorf("breaker: a script answered %v", reply)
	}
	for i := range n {
		n[i], _ = values[i].(int64)
	}
	return answer{
		open: n[0] == 1, epoch: n[1], serverTime: n[2],
		left: time.Duration(n[3]) * time.Microsecond, wait: time.Duration(n[4]) * time.Microsecond,
	}, nil
}
