// Package rediskit provides the Kit, which connects generated code and the
// other runtime packages to Redis.
//
//	kit, err := rediskit.New(rdb, "shop")
//	defer kit.Close(ctx)
//	users, err := NewRedisUserRepo(kit, store)
package rediskit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// ErrUnavailable matches the errors of calls that needed Redis and could not reach it.
var ErrUnavailable = hub.ErrUnavailable

// Kit is one instance's way to Redis. It merges concurrent calls, bounds each
// round trip and rides out outages. It is safe for concurrent use; a process
// needs one per namespace.
type Kit hub.Hub

// Option changes a default of [New].
type Option func(*options)

type options struct {
	timeout time.Duration
	log     *slog.Logger
}

// WithTimeout sets the longest that one round trip holds a call, whatever
// options the client has. The default is 250 ms.
func WithTimeout(timeout time.Duration) Option { return func(o *options) { o.timeout = timeout } }

// WithLogger sets where outages and other events are logged. The default is slog.Default.
func WithLogger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// New returns a Kit whose keys and channels all start with namespace and a
// colon. It does not wait for Redis, so a service starts while Redis is down.
func New(client redis.UniversalClient, namespace string, opts ...Option) (*Kit, error) {
	o := options{timeout: 250 * time.Millisecond}
	for _, opt := range opts {
		opt(&o)
	}
	if o.timeout <= 0 {
		return nil, fmt.Errorf("rediskit: the timeout is %v; it must be positive", o.timeout)
	}
	if err := checkClient(client); err != nil {
		return nil, err
	}
	namespace = strings.TrimSuffix(namespace, ":")
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	return (*Kit)(hub.New(client, namespace, o.timeout, o.log)), nil
}

func checkClient(client redis.UniversalClient) error {
	switch client {
	case nil, (*redis.Client)(nil), (*redis.ClusterClient)(nil), (*redis.Ring)(nil):
		return errors.New("rediskit: the Redis client is nil")
	}
	return nil
}

func checkNamespace(namespace string) error {
	if namespace == "" {
		return errors.New(`rediskit: the namespace is empty; give a short name such as "shop"`)
	}
	for _, r := range namespace {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:/@", r) {
			return fmt.Errorf("rediskit: the namespace %q has %q; use letters, digits and - _ . : / @", namespace, r)
		}
	}
	return nil
}

// Close drains queued work until ctx ends, and stops the Kit's goroutines. Its
// error says what was left undone. The client stays open.
func (k *Kit) Close(ctx context.Context) error { return (*hub.Hub)(k).Close(ctx) }

// EventCount says how often one kind of event happened to one subject.
type EventCount = hub.Count

// Events returns the totals of all events that the Kit has reported, such as
// outages and replayed evictions. The log shows the same events, thinned out.
func (k *Kit) Events() []EventCount { return (*hub.Hub)(k).Counts() }

// Claim is for generated constructors. It fails if the interface is already
// wrapped on this Kit under this name, since the two would share entries.
func Claim(kit *Kit, iface, name string) error {
	if kit == nil {
		return errors.New("rediskit: the Kit is nil")
	}
	if !(*hub.Hub)(kit).Claim(iface, name) {
		return fmt.Errorf("rediskit: %s is already wrapped on this Kit under the name %q; give each wrapper its own Name in its config", iface, name)
	}
	return nil
}
