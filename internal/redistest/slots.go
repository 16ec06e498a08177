package redistest

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// MoveSlot moves the slot of a random key from a Cluster's node to the next, one key
// at a time as a resharding does. It returns how many keys it moved, and how to move it back.
func (s *Server) MoveSlot(ctx context.Context, node int) (moved int, undo func() error, err error) {
	from, to, other := s.Nodes[node%3], s.Nodes[(node+1)%3], s.Nodes[(node+2)%3]
	client := redis.NewClient(&redis.Options{Addr: from.Addr, ReadTimeout: patience})
	defer client.Close()
	key, err := client.RandomKey(ctx).Result()
	if errors.Is(err, redis.Nil) {
		return 0, func() error { return nil }, nil
	}
	slot := int(client.ClusterKeySlot(ctx, key).Val())
	moved, moveErr := moveSlot(ctx, slot, from, to, other)
	return moved, func() error {
		_, err := moveSlot(ctx, slot, to, from, other)
		return err
	}, errors.Join(err, moveErr)
}

// moveSlot moves a slot from the first of three nodes to the second.
func moveSlot(ctx context.Context, slot int, nodes ...*Process) (moved int, err error) {
	var clients []*redis.Client
	for _, node := range nodes {
		client := redis.NewClient(&redis.Options{Addr: node.Addr, ReadTimeout: patience})
		defer client.Close()
		clients = append(clients, client)
	}
	err = awaitEpochs(ctx, clients)
	from, to := clients[0], clients[1]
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
