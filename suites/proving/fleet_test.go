//go:build unix

package proving

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

// setup says how a fleet reaches Redis, and what it may expect of it.
type setup struct {
	dial      func() redis.UniversalClient
	namespace string
	timeout   time.Duration // the Kits'
	lease     time.Duration // the registrations', if not the default
	embedded  bool          // miniredis, which has no append-only file
	reliable  bool          // no call may find Redis unavailable
	damage    damage
	pace      time.Duration // from the start of one round to the next, if not the default
	processes int           // how many have a fleet in the namespace, if several
	shared    string        // the directory that then holds the source
}

// fleet is two instances of the service in front of one source.
type fleet struct {
	setup
	source source
	a, b   *instance

	// faulty is set while a fault stands, and blackout once both instances have
	// noticed one that cuts them off alike. Then no eviction may be missed.
	faulty, blackout atomic.Bool
}

type instance struct {
	client redis.UniversalClient
	kit    *rediskit.Kit
	rows   *RedisRows
	limits *RedisLimits
	bank   *RedisBank
	store  *RedisStore
	peers  *RedisPeers
	logins *RedisLogin
	orders *RedisOrder
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFleet(t *testing.T, s setup) *fleet {
	f := &fleet{setup: s}
	if s.shared != "" {
		f.source.keepIn(s.shared)
	}
	f.a, f.b = f.start("a"), f.start("b")
	t.Cleanup(func() { _ = f.close() }) // for a test that gave up early
	return f
}

func (f *fleet) start(name string) *instance {
	client := f.dial()
	kit := must(rediskit.New(client, f.namespace, rediskit.WithTimeout(f.timeout), rediskit.WithLogger(slog.New(slog.DiscardHandler))))
	lease := discovery.WithLease(cmp.Or(f.lease, time.Minute))
	must(discovery.Register(context.Background(), kit, discovery.Instance{Service: "peers", Addr: name}, lease))
	return &instance{
		client: client,
		kit:    kit,
		rows: must(NewRedisRows(kit, &f.source, func(c *RedisRowsConfig) {
			if f.embedded {
				c.SetBehind.WriteBehind.Durability = writebehind.Memory
			}
		})),
		bank: must(NewRedisBank(kit, &f.source, func(c *RedisBankConfig) {
			if f.embedded {
				c.Charge.Idempotent.Durability = idempotent.Memory
			}
		})),
		limits: must(NewRedisLimits(kit, unlimited{})),
		store:  must(NewRedisStore(kit)),
		peers:  must(NewRedisPeers(kit, func(i discovery.Instance) (Peers, error) { return peer(i.Addr), nil })),
		logins: must(NewRedisLogin(kit)),
		orders: must(NewRedisOrder(kit)),
	}
}

func (f *fleet) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return errors.Join(f.a.kit.Close(ctx), f.b.kit.Close(ctx), f.a.client.Close(), f.b.client.Close())
}

// size is how many instances use the namespace.
func (f *fleet) size() int { return 2 * max(f.processes, 1) }

// peersOf returns how many instances this one believes to share a limiter.
func (i *instance) peersOf(method string) int {
	for _, limiter := range i.kit.State(context.Background()).Limiters {
		if strings.HasSuffix(limiter.Name, method) {
			return limiter.Instances
		}
	}
	panic("no limiter is named " + method)
}

// awaitPeers waits until both instances have counted all others.
func (f *fleet) awaitPeers(t *testing.T) {
	for _, on := range []*instance{f.a, f.b} {
		redistest.Eventually(t, "the instances are counted", func() bool {
			return !slices.ContainsFunc(on.kit.State(t.Context()).Limiters, func(l observe.Limiter) bool { return l.Instances != f.size() })
		})
	}
}

// events counts one kind of event, on subjects that hold the given text.
func (i *instance) events(kind, subject string) (total uint64) {
	for _, count := range i.kit.Events() {
		if count.Kind == kind && strings.Contains(count.Subject, subject) {
			total += count.Total
		}
	}
	return total
}

// harm is a way in which a fault destroys what Redis had acknowledged.
type harm string

const (
	lost       harm = "lost"        // keys vanish
	rolledBack harm = "rolled-back" // the last writes are undone
	unlinked   harm = "unlinked"    // messages between a Cluster's nodes vanish
)

// damage is a directory that says until when each harm was being done, so that other processes can ask too.
type damage string

// begin records a harm as going on until end is called.
func (d damage) begin(h harm) (end func()) {
	record := func(until time.Time) {
		writeFile(filepath.Join(string(d), string(h)), until)
	}
	record(time.Now().Add(time.Hour))
	return func() { record(time.Now()) }
}

// since reports whether one of the harms was done after t.
func (d damage) since(t time.Time, harms ...harm) bool {
	for _, h := range harms {
		if d != "" && !readFile[time.Time](filepath.Join(string(d), string(h))).Before(t) {
			return true
		}
	}
	return false
}
