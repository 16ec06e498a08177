package pubsub_test

import (
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// Messages that take different nodes can overtake each other.
func TestATopicsMessagesAllTakeOneNodeOfACluster(t *testing.T) {
	cluster := redistest.Cluster(t)
	topics, err := pubsub.New[int](cluster.Kit(), "News", pubsub.Config{})
	if err != nil {
		t.Fatal(err)
	}
	for n := range 30 {
		if err := topics.Publish(t.Context(), wire.Key("news"), n).Err(); err != nil {
			t.Fatal(err)
		}
	}
	used := 0
	for _, node := range cluster.Nodes {
		if strings.Contains(redistest.Dial(t, node.Addr).Info(t.Context(), "commandstats").Val(), "cmdstat_publish:") {
			used++
		}
	}
	if used != 1 {
		t.Errorf("they took %d nodes", used)
	}
}
