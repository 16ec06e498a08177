package redistest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// AddReplica starts a replica of one of a Cluster's masters.
func (s *Server) AddReplica(node int, args ...string) *Process {
	s.t.Helper()
	ctx, master := context.Background(), Dial(s.t, s.Nodes[node].Addr)
	replica := s.program.start(s.t, nil, slices.Concat(clusterArgs, args)).Process
	client := Dial(s.t, replica.Addr)
	for _, other := range s.Nodes {
		if err := meet(ctx, client, Dial(s.t, other.Addr)); err != nil {
			s.t.Fatal(err)
		}
	}
	Eventually(s.t, "the replica knows its master", func() bool {
		return client.Do(ctx, "cluster", "replicate", master.Do(ctx, "cluster", "myid").Val()).Err() == nil
	})
	s.AwaitReplica(replica)
	return replica
}

// AwaitReplica waits until the replica is in step, and it and the masters agree on who has each slot.
func (s *Server) AwaitReplica(replica *Process) {
	s.t.Helper()
	Eventually(s.t, "the replica is in step", replica.inStep)
	Eventually(s.t, "the nodes agree", func() bool {
		views := map[string]bool{}
		for _, node := range append([]*Process{replica}, s.Nodes...) {
			views[node.view()] = true
		}
		return len(views) == 1 && !views[""]
	})
}

// Promote has a replica take the place of its master, which it returns. It needs no answer from that master.
func (s *Server) Promote(node int, replica *Process) (former *Process) {
	s.t.Helper()
	client := redis.NewClient(&redis.Options{Addr: replica.Addr, ReadTimeout: patience})
	defer client.Close()
	if err := client.Do(context.Background(), "cluster", "failover", "takeover").Err(); err != nil {
		s.t.Fatal(err)
	}
	former, s.Nodes[node] = s.Nodes[node], replica
	return former
}

func (p *Process) inStep() bool {
	client := redis.NewClient(&redis.Options{Addr: p.Addr})
	defer client.Close()
	return strings.Contains(client.Info(context.Background(), "replication").Val(), "master_link_status:up")
}

// view says which master a node believes to have each slot, or nothing if it does not serve yet.
func (p *Process) view() string {
	ctx, client := context.Background(), redis.NewClient(&redis.Options{Addr: p.Addr})
	defer client.Close()
	if !formed(client.ClusterInfo(ctx).Val()) {
		return ""
	}
	var view strings.Builder
	for _, span := range client.ClusterSlots(ctx).Val() { //nolint:staticcheck // it lists the ranges in order
		fmt.Fprintln(&view, span.Start, span.End, span.Nodes[0].Addr)
	}
	return view.String()
}

func meet(ctx context.Context, from, to *redis.Client) error {
	host, port, _ := net.SplitHostPort(to.Options().Addr)
	return from.Do(ctx, "cluster", "meet", host, port, to.ConfigGet(ctx, "cluster-port").Val()["cluster-port"]).Err()
}
