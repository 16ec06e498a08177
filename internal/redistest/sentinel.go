package redistest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// MasterName is what a Group's Sentinel calls its master.
const MasterName = "main"

// Group is a master, its replica and a Sentinel.
type Group struct {
	Master, Replica, Sentinel *Server
}

// Sentinel starts a Group. It fails over only when told to, so a busy machine cannot make it.
func (program Program) Sentinel(t testing.TB, args ...string) *Group {
	t.Helper()
	args = append([]string{"--repl-diskless-sync-delay", "0"}, args...)
	g := &Group{Master: program.Real(t, args...)}
	host, port, _ := net.SplitHostPort(g.Master.Addr)
	g.Replica = program.Real(t, append([]string{"--replicaof", host, port}, args...)...)
	Eventually(t, "the replica is in step", g.Replica.inStep)

	config := filepath.Join(t.TempDir(), "sentinel.conf")
	text := fmt.Sprintf("sentinel monitor %[1]s %s %s 1\nsentinel down-after-milliseconds %[1]s 120000\n", MasterName, host, port)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	g.Sentinel = program.start(t, []string{config, "--sentinel"}, nil)
	return g
}

// FailOver kills the master, and returns once the Sentinel names the replica in its place.
// Master and Replica then change places.
func (g *Group) FailOver() {
	t := g.Sentinel.t
	t.Helper()
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: g.Sentinel.Addr})
	defer sentinel.Close()
	Eventually(t, "the Sentinel has heard from the replica", func() bool {
		replicas := sentinel.Replicas(t.Context(), MasterName).Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok"
	})
	g.Master.Kill()
	Eventually(t, "the replica is promoted", func() bool {
		sentinel.Failover(t.Context(), MasterName) // refused while one is under way
		return strings.Join(sentinel.GetMasterAddrByName(t.Context(), MasterName).Val(), ":") == g.Replica.Addr
	})
	g.Master, g.Replica = g.Replica, g.Master
}

// Rejoin starts the server that FailOver killed, as a replica.
func (g *Group) Rejoin() {
	t := g.Sentinel.t
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: g.Replica.Addr})
	defer client.Close()
	host, port, _ := net.SplitHostPort(g.Master.Addr)
	if err := errors.Join(g.Replica.Start(), client.Do(t.Context(), "replicaof", host, port).Err()); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "the replica is in step", g.Replica.inStep)
}
