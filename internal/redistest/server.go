// Package redistest starts servers, faults and child processes for the project's tests.
package redistest

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Namespace is the namespace of the Kits made here.
const Namespace = "test"

// patience bounds waits that only a broken product or machine would exhaust.
const patience = 20 * time.Second

func init() { logging.Disable() }

// Server is a Redis that lives as long as one test.
type Server struct {
	// Addr is the host and port; of a Cluster, its first node's.
	Addr string
	// Process is nil for the embedded server; of a Cluster, its first node.
	*Process
	// Nodes holds the masters of a Cluster.
	Nodes []*Process

	t testing.TB
}

// Require skips the test if the program is not on PATH, or fails it if
// REDISKIT_REQUIRE_SERVERS is set, as it is in CI.
func Require(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err == nil {
		return
	}
	if os.Getenv("REDISKIT_REQUIRE_SERVERS") != "" {
		t.Fatalf("%s is required and is not on PATH", program)
	}
	t.Skipf("%s is not on PATH", program)
}

// Long reports whether the long forms of tests were asked for, with REDISKIT_LONG=1.
func Long() bool { return os.Getenv("REDISKIT_LONG") != "" }

// Real starts a redis-server with extra arguments, such as "--appendonly", "yes".
func Real(t testing.TB, args ...string) *Server {
	t.Helper()
	return OnPath.Real(t, args...)
}

// Real is the function [Real] for this program.
func (program Program) Real(t testing.TB, args ...string) *Server {
	t.Helper()
	return program.start(t, nil, args)
}

func (program Program) start(t testing.TB, first, args []string) *Server {
	t.Helper()
	Require(t, string(program))
	process, err := program.launch(t.TempDir(), first, args)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Kill)
	return &Server{Addr: process.Addr, Process: process, t: t}
}

// Embedded starts miniredis.
func Embedded(t testing.TB) *Server {
	t.Helper()
	server, err := embedded.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return &Server{Addr: server.Addr(), t: t}
}

// Each runs test in parallel on the embedded server and on a real one.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { t.Parallel(); test(t, Embedded(t)) })
	t.Run("real", func(t *testing.T) { t.Parallel(); test(t, Real(t)) })
}

// Client returns a new client with default options, closed when the test ends.
func (s *Server) Client() redis.UniversalClient {
	if s.Nodes == nil {
		return Dial(s.t, s.Addr)
	}
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: s.Addrs()})
	s.t.Cleanup(func() { client.Close() })
	return client
}

// Kit returns a new instance: a Kit with a client of its own.
func (s *Server) Kit(opts ...rediskit.Option) *rediskit.Kit { return Kit(s.t, s.Client(), opts...) }

// Dial returns a client of addr with default options, closed when the test ends.
func Dial(t testing.TB, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { client.Close() })
	return client
}

// Kit returns a Kit that closes when the test ends. Unless opts say otherwise it
// logs nothing, and has a timeout that a busy machine does not trip.
func Kit(t testing.TB, client redis.UniversalClient, opts ...rediskit.Option) *rediskit.Kit {
	t.Helper()
	defaults := []rediskit.Option{rediskit.WithTimeout(5 * time.Second), rediskit.WithLogger(slog.New(slog.DiscardHandler))}
	kit, err := rediskit.New(client, Namespace, append(defaults, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = kit.Close(ctx) // tests leave servers dead on purpose
	})
	return kit
}
