package redistest

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

// MoveSlot moves the slot of a random key from a Cluster's node to the next, one
// key at a time as a resharding does, and returns how many keys it moved.
func (s *Server) MoveSlot(ctx context.Context, node int) (moved int, err error) {
	var clients []*redis.Client
	for i := range s.Nodes {
		client := redis.NewClient(&redis.Options{Addr: s.Nodes[(node+i)%len(s.Nodes)].Addr, ReadTimeout: patience})
		defer client.Close()
		clients = append(clients, client)
	}
	from, to := clients[0], clients[1]
	key, err := from.RandomKey(ctx).Result()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	slot := int(from.ClusterKeySlot(ctx, key).Val())
	fromID, toID := from.Do(ctx, "cluster", "myid").Val(), to.Do(ctx, "cluster", "myid").Val()
	set := func(on *redis.Client, state string, id any) error {
		return on.Do(ctx, "cluster", "setslot", slot, state, id).Err()
	}
	if err := errors.Join(err, set(to, "importing", fromID), set(from, "migrating", toID)); err != nil {
		return 0, err
	}
	host, port, _ := net.SplitHostPort(to.Options().Addr)
	for ; ; moved++ {
		time.Sleep(10 * time.Millisecond) // so that calls meet the slot half moved
		keys, err := from.ClusterGetKeysInSlot(ctx, slot, 1).Result()
		if err != nil {
			return moved, err
		}
		if len(keys) == 0 {
			return moved, errors.Join(set(to, "node", toID), set(from, "node", toID), set(clients[2], "node", toID))
		}
		if err := from.Migrate(ctx, host, port, keys[0], 0, patience).Err(); err != nil {
			return moved, err
		}
	}
}
