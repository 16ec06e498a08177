package redistest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

var clusterArgs = []string{"--cluster-enabled", "yes", "--cluster-require-full-coverage", "no", "--repl-diskless-sync-delay", "0"}

// Cluster starts three masters that share the slots evenly. It takes two seconds or more.
func Cluster(t testing.TB, args ...string) *Server {
	t.Helper()
	return OnPath.Cluster(t, args...)
}

// Cluster is the function [Cluster] for this program.
func (program Program) Cluster(t testing.TB, args ...string) *Server {
	t.Helper()
	Require(t, string(program))
	nodes, err := program.launchCluster(t.TempDir(), args)
	for _, node := range nodes {
		t.Cleanup(node.Kill)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &Server{Addr: nodes[0].Addr, Process: nodes[0], Nodes: nodes, t: t}
}

// Addrs returns the addresses of a Cluster's masters.
func (s *Server) Addrs() (addrs []string) {
	for _, node := range s.Nodes {
		addrs = append(addrs, node.Addr)
	}
	return addrs
}

// LaunchCluster starts three masters below dir. The caller kills those it returns, also after an error.
func LaunchCluster(dir string, args ...string) ([]*Process, error) {
	return OnPath.launchCluster(dir, args)
}

func (program Program) launchCluster(dir string, args []string) (nodes []*Process, err error) {
	const masters, slots = 3, 16384
	ctx := context.Background()
	args = slices.Concat(clusterArgs, args)
	var clients []*redis.Client
	for i := range masters {
		home, err := os.MkdirTemp(dir, "node")
		if err != nil {
			return nodes, err
		}
		node, err := program.launch(home, nil, args)
		if err != nil {
			return nodes, err
		}
		client := redis.NewClient(&redis.Options{Addr: node.Addr})
		defer client.Close()
		nodes, clients = append(nodes, node), append(clients, client)
		if err := client.ClusterAddSlotsRange(ctx, i*slots/masters, (i+1)*slots/masters-1).Err(); err != nil {
			return nodes, err
		}
		for _, earlier := range clients[:i] {
			if err := meet(ctx, earlier, client); err != nil {
				return nodes, err
			}
		}
	}
	deadline := time.Now().Add(patience)
	for _, client := range clients {
		for !formed(client.ClusterInfo(ctx).Val()) {
			if time.Now().After(deadline) {
				return nodes, fmt.Errorf("the cluster did not form: %s", client.ClusterInfo(ctx))
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nodes, nil
}

func formed(info string) bool {
	return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
}
