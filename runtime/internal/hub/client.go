package hub

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// link sends commands. It is an interface so that no type of go-redis can be
// reached from a Hub: the compiler spends two seconds on their generic methods
// in every package that can reach one, the user's included.
type link interface {
	// transmit sends the commands in one round trip.
	transmit(ctx context.Context, commands []Command, replies []Reply)
}

type goRedis struct{ client redis.UniversalClient }

// Client returns the user's client. Its calls are bound by no timeout, so it is
// only for work that no caller waits for.
func Client(h *Hub) redis.UniversalClient { return h.link.(goRedis).client }

// connect gives the hub its way to Redis, and starts to follow where keys are.
func connect(h *Hub, client redis.UniversalClient) {
	h.link = goRedis{client}
	switch client := client.(type) {
	case *redis.ClusterClient:
		h.slotted, h.readsReplicas = true, client.Options().ReadOnly
		h.shards = followCluster(h, client)
	case *redis.Ring:
		h.shards = followRing(h, client)
	}
}

func (g goRedis) transmit(ctx context.Context, commands []Command, replies []Reply) {
	if len(commands) == 1 {
		cmd := cmderOf(ctx, &commands[0])
		replies[0] = replyOf(cmd, g.client.Process(ctx, cmd))
		return
	}
	pipe := g.client.Pipeline()
	cmds := make([]redis.Cmder, len(commands))
	for i := range commands {
		cmds[i] = cmderOf(ctx, &commands[i])
	}
	_ = pipe.BatchProcess(ctx, cmds...) // only queues
	_, failure := pipe.Exec(ctx)
	// A hook can fail a whole pipeline without marking any of its commands.
	for _, cmd := range cmds {
		if cmd.Err() != nil {
			failure = nil
		}
	}
	for i, cmd := range cmds {
		err := cmd.Err()
		if err == nil {
			err = failure
		}
		replies[i] = replyOf(cmd, err)
	}
}

// once stops go-redis from sending a command again when its reply is lost.
type once struct{ redis.Cmder }

func (once) NoRetry() bool { return true }

func cmderOf(ctx context.Context, c *Command) redis.Cmder {
	var cmd redis.Cmder
	if c.Flat {
		cmd = redis.NewStringSliceCmd(ctx, c.Args...)
	} else {
		cmd = redis.NewCmd(ctx, c.Args...)
	}
	if c.Repeatable {
		return cmd
	}
	return once{cmd}
}

func replyOf(cmd redis.Cmder, err error) Reply {
	if err != nil {
		if errors.Is(err, redis.Nil) {
			return Reply{}
		}
		_, answered := errors.AsType[redis.Error](err)
		return Reply{err: classify(err), lost: !answered}
	}
	if wrapped, ok := cmd.(once); ok {
		cmd = wrapped.Cmder
	}
	if flat, ok := cmd.(*redis.StringSliceCmd); ok {
		return Reply{Strings: flat.Val()}
	}
	return Reply{Value: cmd.(*redis.Cmd).Val()}
}
