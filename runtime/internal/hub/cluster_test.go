//go:build unix

package hub_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// A lost master sends no MOVED, which is what makes go-redis look for the new one.
func TestAClusterFailoverIsFollowed(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*redistest.Process){"killed": (*redistest.Process).Kill, "frozen": (*redistest.Process).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := redistest.Cluster(t)
			replica := cluster.AddReplica(2)
			client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), ReadTimeout: time.Second, ClusterStateReloadInterval: time.Hour})
			t.Cleanup(func() { client.Close() })
			h := (*hub.Hub)(redistest.Kit(t, client, rediskit.WithTimeout(250*time.Millisecond)))
			works := func() bool {
				_, err := h.Do(t.Context(), increment.Command([]string{"a"})) // slot 15495
				return err == nil
			}
			redistest.Eventually(t, "the master answers", func() bool { return works() && !h.Node("a").StandsIn() })
			lose(cluster.Nodes[2])
			redistest.Eventually(t, "the master is down", func() bool { return !works() && !h.Node("a").Up() })
			cluster.Promote(2, replica)
			redistest.Eventually(t, "the new master answers", works)
		})
	}
}

func TestARedirectLoopEndsWhenTheNodesAgree(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), redistest.Cluster(t)
	h := (*hub.Hub)(cluster.Kit())
	call := func(key string) error {
		_, err := h.Do(ctx, increment.Command([]string{key}))
		return err
	}
	owner, other := redistest.Dial(t, cluster.Nodes[2].Addr), redistest.Dial(t, cluster.Nodes[0].Addr)
	assign := func(to *redis.Client) {
		if err := owner.Do(ctx, "cluster", "setslot", hub.Slot("a"), "node", to.Do(ctx, "cluster", "myid").Val()).Err(); err != nil {
			t.Fatal(err)
		}
	}
	assign(other) // which is not told, so each names the other
	if err := call("a"); !errors.Is(err, hub.ErrUnavailable) || !strings.Contains(err.Error(), "MOVED") {
		t.Errorf("in the loop: %v", err)
	}
	if err := errors.Join(call("b"), call("d")); err != nil {
		t.Errorf("the two nodes' other slots: %v", err)
	}
	assign(owner)
	if err := call("a"); err != nil {
		t.Errorf("the first call afterwards: %v", err)
	}
}
