// Package embedded runs a Redis inside the process, for examples and tests. It
// is miniredis with lifetimes that pass in real time, and keeps nothing on disk.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const (
	// Keys expire on time until there are more than exactKeys, and from then on within an expiryStep.
	exactKeys  = 200
	expiryStep = 10 * time.Millisecond
	// patience replaces the Kit's timeout, which a busy test machine would trip.
	patience = 5 * time.Second
)

// Server is a Redis on a loopback port of this process.
type Server struct {
	mini    *miniredis.Miniredis
	addr    string
	stop    context.CancelFunc
	ticking sync.WaitGroup
}

// Start starts an empty server.
func Start() (*Server, error) {
	mini, err := miniredis.Run()
	if err != nil {
		return nil, fmt.Errorf("embedded: %w", err)
	}
	servePatterns(mini)
	mini.ClockTTL(true)
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{mini: mini, addr: mini.Addr(), stop: stop}
	s.ticking.Go(func() { s.expire(ctx) })
	return s, nil
}

// expire lets lifetimes pass. ClockTTL is exact, but visits every key on each
// command, so a store that has grown is visited in steps instead.
func (s *Server) expire(ctx context.Context) {
	exact := true
	for last, pause := time.Now(), expiryStep; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		now := time.Now()
		if exact {
			if exact = len(s.mini.Keys()) <= exactKeys; !exact {
				s.mini.ClockTTL(false)
			}
		} else {
			// After a stall, a key that was just set must not pay for all of it.
			s.mini.FastForward(min(now.Sub(last), 2*pause))
		}
		last, pause = now, min(max(expiryStep, 10*time.Since(now)), 10*expiryStep)
	}
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.addr }

// Client returns a new client of the server, which the caller closes.
func (s *Server) Client() *redis.Client { return redis.NewClient(&redis.Options{Addr: s.addr}) }

// Close stops the server and drops its data.
func (s *Server) Close() {
	s.stop()
	s.ticking.Wait()
	s.mini.Close()
}

// Open returns a Kit on the Redis at url, or on a new embedded server if url is
// empty, and a function that closes all that it opened.
func Open(url, namespace string, opts ...rediskit.Option) (*rediskit.Kit, func() error, error) {
	stopServer := func() {}
	if url == "" {
		server, err := Start()
		if err != nil {
			return nil, nil, err
		}
		url, stopServer = "redis://"+server.Addr(), server.Close
		opts = append([]rediskit.Option{rediskit.WithTimeout(patience)}, opts...)
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		stopServer()
		return nil, nil, fmt.Errorf("embedded: want a URL such as redis://localhost:6379: %w", err)
	}
	client := redis.NewClient(options)
	kit, err := rediskit.New(client, namespace, opts...)
	closeAll := func() error {
		defer stopServer()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return errors.Join(kit.Close(ctx), client.Close())
	}
	if err != nil {
		defer stopServer()
		return nil, nil, errors.Join(err, client.Close())
	}
	return kit, closeAll, nil
}

// TB is the part of testing.TB that [Kit] needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatal(args ...any)
	Error(args ...any)
}

// Kit returns a Kit on a server of its own. Both close when the test ends.
// It passes for durable, so that write-behind and idempotent methods can be tested as they are.
func Kit(t TB, opts ...rediskit.Option) *rediskit.Kit {
	t.Helper()
	kit, closeAll, err := Open("", "test", opts...)
	if err != nil {
		t.Fatal(err)
	}
	durable.Waive((*hub.Hub)(kit))
	t.Cleanup(func() {
		if err := closeAll(); err != nil {
			t.Error(err)
		}
	})
	return kit
}
