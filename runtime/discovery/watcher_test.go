package discovery_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const listKey = "test:~discovery:{service:users}"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// register takes a lease so long that only a goodbye can end it within a test.
func register(kit *rediskit.Kit, addr string, opts ...discovery.Option) *discovery.Registration {
	opts = append([]discovery.Option{discovery.WithLease(time.Hour)}, opts...)
	return must(discovery.Register(context.Background(), kit, discovery.Instance{Service: "users", Addr: addr}, opts...))
}

type lister interface {
	Instances(context.Context) ([]discovery.Instance, error)
}

func addrs(instances []discovery.Instance) string {
	var all []string
	for _, instance := range instances {
		all = append(all, instance.Addr)
	}
	return strings.Join(all, " ")
}

func await(t *testing.T, l lister, want string) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprintf("the list is %q", want), func() bool {
		instances, err := l.Instances(t.Context())
		return err == nil && addrs(instances) == want
	})
}

func followsInstances(t *testing.T, s *redistest.Server) {
	w, server := must(discovery.Watch(s.Kit(), "users")), s.Kit()
	await(t, w, "")
	a := register(server, "a")
	if got := addrs(must(w.Instances(t.Context()))); got != "a" {
		t.Errorf("right after the first registration the list is %q", got)
	}
	register(server, "b")
	must(discovery.Register(t.Context(), server, discovery.Instance{Service: "u*{s}", Addr: "other"}))
	await(t, w, "a b")
	await(t, must(discovery.Watch(server, "u*{s}")), "other")
	check(t, errors.Join(a.Close(t.Context()), a.Close(t.Context())))
	await(t, w, "b")
	check(t, server.Close(t.Context()))
	await(t, w, "")
	if _, err := discovery.Register(t.Context(), server, discovery.Instance{Service: "users", Addr: "late"}); !errors.Is(err, discovery.ErrClosed) {
		t.Errorf("on a closed Kit, Register = %v", err)
	}
	if s.Nodes == nil {
		if keys := redistest.KeysWithoutExpiry(t, s.Client()); len(keys) > 0 {
			t.Errorf("%q never expire", keys)
		}
	}
}

func TestFollowsInstances(t *testing.T) { t.Parallel(); redistest.Each(t, followsInstances) }

func TestFollowsInstancesOnCluster(t *testing.T) {
	t.Parallel()
	followsInstances(t, redistest.Cluster(t))
}

const childLease = 2 * time.Second

func TestChildRegisters(t *testing.T) {
	register(redistest.Kit(t, redistest.Dial(t, redistest.ChildArg(t))), "child", discovery.WithLease(childLease))
	fmt.Println("registered")
	time.Sleep(time.Minute)
}

func TestAKilledInstanceLeavesWithinItsLease(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		w, client := must(discovery.Watch(s.Kit(), "users")), s.Client()
		leaseEnd := func() time.Time {
			members := client.ZRangeWithScores(t.Context(), listKey, 1, 1).Val()
			if len(members) == 0 {
				return time.Time{}
			}
			return time.UnixMilli(int64(members[0].Score))
		}
		child := redistest.Spawn(t, "TestChildRegisters", s.Addr)
		child.Await("registered")
		first := leaseEnd()
		redistest.Eventually(t, "the lease is renewed", func() bool { return leaseEnd().After(first) })
		await(t, w, "child")
		child.Kill()
		if left := time.Until(leaseEnd()); left > childLease {
			t.Errorf("the lease lasts another %v", left)
		}
		await(t, w, "")
	})
}

func TestALateHeartbeatDoesNotBringAnInstanceBack(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		kit := s.Kit()
		r := register(kit, "a")
		check(t, r.Close(t.Context()))
		check(t, r.Beat(t.Context()))
		if got := must(must(discovery.Watch(kit, "users")).Instances(t.Context())); len(got) > 0 {
			t.Errorf("listed: %v", got)
		}
	})
}

func TestARestartedInstanceReplacesItsPredecessor(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	w := must(discovery.Watch(kit, "users"))
	old := must(discovery.Register(t.Context(), kit, discovery.Instance{Service: "users", ID: "pod", Addr: "old"}))
	must(discovery.Register(t.Context(), kit, discovery.Instance{Service: "users", ID: "pod", Addr: "new"}))
	await(t, w, "new")
	check(t, old.Close(t.Context()))
	await(t, must(discovery.Watch(kit, "users")), "new")
}

func TestTheListSurvivesARedisRestart(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	client, server := s.Kit(), s.Kit()
	w := must(discovery.Watch(client, "users"))
	register(server, "beating", discovery.WithLease(4*time.Second))
	slow := register(server, "slow")
	await(t, w, "beating slow")
	var shrank atomic.Bool
	go func() {
		for instances := range w.All(t.Context()) {
			if !strings.Contains(addrs(instances), "slow") {
				shrank.Store(true)
			}
		}
	}()

	s.Kill()
	redistest.Eventually(t, "the watcher notices", func() bool { return redistest.Events(client, "discovery.stale") > 0 })
	await(t, w, "beating slow")
	register(server, "born-in-the-outage", discovery.WithLease(4*time.Second))
	check(t, s.Start())
	await(t, must(discovery.Watch(s.Kit(), "users")), "beating born-in-the-outage")
	await(t, w, "beating born-in-the-outage slow")
	if shrank.Load() {
		t.Error("an instance was dropped before its next heartbeat was due")
	}
	// Its goodbye counts although Redis no longer lists it.
	redistest.Eventually(t, "the goodbye arrives", func() bool {
		return slow.Close(t.Context()) == nil && !strings.Contains(addrs(must(w.Instances(t.Context()))), "slow")
	})
}

func TestAnInstanceThatDiesWithRedisLeavesALeaseLater(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	client := s.Client()
	client.Do(t.Context(), "zadd", listKey, 0, "1.1 1", 9e12, `{"v":1,"id":"a","addr":"a","weight":1,"token":"t","since":1,"lease":300}`)
	w := must(discovery.Watch(s.Kit(), "users"))
	await(t, w, "a")
	start := time.Now()
	client.FlushAll(t.Context())
	if await(t, w, ""); time.Since(start) < 300*time.Millisecond {
		t.Errorf("it left after %v", time.Since(start))
	}
}

func TestJoiningAndLeavingAreAnnounced(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		sub := s.Client().Subscribe(t.Context(), listKey)
		defer sub.Close()
		must(sub.Receive(t.Context()))
		check(t, register(s.Kit(), "a").Close(t.Context()))
		messages := sub.Channel()
		if join := redistest.Receive(t, messages).Payload; join != "" {
			t.Fatalf("the first message is %q, which is no join", join)
		}
		if redistest.Receive(t, messages).Payload == "" {
			t.Error("the goodbye has no token")
		}
	})
}

func TestChangesArriveWithoutAnnouncements(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	proxy, server := s.Proxy(), s.Kit()
	proxy.MuteSubscriptions(true)
	w := must(discovery.Watch(redistest.Kit(t, redistest.Dial(t, proxy.Addr)), "users"))
	register(server, "a")
	await(t, w, "a")
	register(server, "b")
	await(t, w, "a b")
}

func TestStoredFormat(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	kit, client := s.Kit(), s.Client()
	must(discovery.Register(t.Context(), kit, discovery.Instance{Service: "users", Addr: " a:1\n", Metadata: map[string]string{"zone": "eu"}}))
	got := strings.Join(client.ZRange(t.Context(), listKey, 0, -1).Val(), "\n")
	want := `^\d+\.\d+ 1\n{"v":1,"id":"a:1","addr":"a:1","weight":1,"metadata":{"zone":"eu"},"token":".{11}","since":\d+,"lease":10000}$`
	if !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("stored %s", got)
	}

	client.Do(t.Context(), "zadd", listKey, 9e12, "junk", 9e12, `{"v":2,"addr":"b","weight":1}`, 9e12, `{"v":1,"addr":"c","weight":-1}`)
	w := must(discovery.Watch(kit, "users"))
	await(t, w, "a:1")
	if redistest.Events(kit, "discovery.unreadable") == 0 {
		t.Error("the junk was not reported")
	}
	must(w.Instances(t.Context()))[0].Metadata["zone"] = "changed"
	if got := must(w.Instances(t.Context()))[0]; got.Metadata["zone"] != "eu" || got.Service != "users" {
		t.Errorf("got %+v", got)
	}
}

func TestBadRegistrations(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	for want, instance := range map[string]discovery.Instance{
		"service's name": {Addr: "a"},
		"Addr is empty":  {Service: "users", Addr: " "},
		"Weight is -1":   {Service: "users", Addr: "a", Weight: -1},
		"Metadata":       {Service: "users", Addr: "a", Metadata: map[string]string{"x": strings.Repeat("x", 1<<14)}},
	} {
		if _, err := discovery.Register(t.Context(), kit, instance); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %s, got %v", want, err)
		}
	}
	if _, err := discovery.Register(t.Context(), kit, discovery.Instance{Service: "users", Addr: "a"}, discovery.WithLease(10)); err == nil {
		t.Error("a lease of 10ns was accepted")
	}
}
