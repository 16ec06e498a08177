package redistest

import (
	"context"
	"errors"
	"net"
	"strings"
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
	if err := awaitEpochs(ctx, clients); err != nil {
		return 0, err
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

// awaitEpochs waits until the nodes agree on the epoch and each has its own. A
// node that takes a slot before then can lose it again to older news.
func awaitEpochs(ctx context.Context, clients []*redis.Client) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		current, own := map[string]bool{}, map[string]bool{}
		for _, client := range clients {
			for line := range strings.Lines(client.ClusterInfo(ctx).Val()) {
				switch name, value, _ := strings.Cut(line, ":"); name {
				case "cluster_current_epoch":
					current[value] = true
				case "cluster_my_epoch":
					own[value] = true
				}
			}
		}
		if len(current) == 1 && len(own) == len(clients) {
			return nil
		}
	}
	return errors.New("the nodes do not agree on the epoch")
}
