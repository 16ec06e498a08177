package main

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// ctx lasts as long as the run.
var ctx, cancel = context.WithCancel(context.Background())

// server is the Redis of one run.
type server struct {
	dir    string
	nodes  []*redistest.Process
	addrs  []string // where clients connect
	admins []*redis.Client
}

func startServer() (s *server, err error) {
	s = new(server)
	if s.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return nil, err
	}
	if *cluster {
		s.nodes, err = redistest.LaunchCluster(s.dir)
	} else {
		var node *redistest.Process
		if node, err = redistest.Launch(s.dir); err == nil {
			s.nodes = append(s.nodes, node)
		}
	}
	for _, node := range s.nodes {
		s.addrs, s.admins = append(s.addrs, node.Addr), append(s.admins, redis.NewClient(&redis.Options{Addr: node.Addr}))
	}
	if err == nil && *delay > 0 {
		s.addrs[0], err = slowLink(s.addrs[0], *delay)
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) stop() {
	for i, node := range s.nodes {
		s.admins[i].Close()
		node.Kill()
	}
	os.RemoveAll(s.dir)
}

// cpu returns the processor time that Redis has used.
func (s *server) cpu() (used time.Duration) {
	for _, admin := range s.admins {
		info := admin.InfoMap(ctx, "cpu")
		for _, item := range []string{"used_cpu_sys", "used_cpu_user"} {
			used += time.Duration(must(strconv.ParseFloat(info.Item("CPU", item), 64)) * float64(time.Second))
		}
	}
	return used
}

// env gives one row its clients, all with default options, and closes them afterwards.
type env struct {
	server *server
	// goroutines is how many workers will call each side.
	goroutines int
	// drain, if set, waits for the work that calls left in the background, which counts in their round's time.
	drain    func()
	cleanups []func()
}

func (s *server) newEnv(goroutines int) *env {
	for _, admin := range s.admins {
		check(admin.FlushAll(ctx).Err())
	}
	return &env{server: s, goroutines: goroutines}
}

func (e *env) cleanup(f func()) { e.cleanups = append(e.cleanups, f) }

func (e *env) close() {
	for _, f := range slices.Backward(e.cleanups) {
		f()
	}
}

func (e *env) goRedis() redis.UniversalClient {
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: e.server.addrs})
	e.cleanup(func() { client.Close() })
	return client
}

func (e *env) rueidisOptions() rueidis.ClientOption {
	return rueidis.ClientOption{InitAddress: slices.Clone(e.server.addrs)}
}

func (e *env) rueidis() rueidis.Client {
	client := must(rueidis.NewClient(e.rueidisOptions()))
	e.cleanup(client.Close)
	return client
}

// kit returns a Kit on a client of its own. Its warnings are printed, since a
// side that has given up on Redis would look fast.
func (e *env) kit() *rediskit.Kit {
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	kit := must(rediskit.New(e.goRedis(), "bench", rediskit.WithLogger(log)))
	e.cleanup(func() { check(kit.Close(ctx)) })
	return kit
}
