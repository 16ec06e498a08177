package hub_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var increment = hub.NewScript(`return redis.call('INCR', KEYS[1])`)

func getter(h *hub.Hub) *hub.Batcher[string, string] { return hub.NewBatcher(h, getting()) }

func getting() hub.Merge[string, string] {
	return hub.Merge[string, string]{
		Key: func(key *string) string { return *key },
		Build: func(keys []string) hub.Command {
			args := []any{"mget"}
			for i := range keys {
				args = append(args, &keys[i])
			}
			return hub.Command{Args: args, Flat: true, Repeatable: true}
		},
		Read: func(reply hub.Reply, _, values []string) error {
			copy(values, reply.Strings)
			return nil
		},
	}
}

func ring(t *testing.T) redis.UniversalClient {
	client := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": redistest.Real(t).Addr, "b": redistest.Real(t).Addr}})
	t.Cleanup(func() { client.Close() })
	return client
}

var topologies = map[string]func(*testing.T) redis.UniversalClient{
	"embedded": func(t *testing.T) redis.UniversalClient { return redistest.Embedded(t).Client() },
	"real":     func(t *testing.T) redis.UniversalClient { return redistest.Real(t).Client() },
	"cluster":  func(t *testing.T) redis.UniversalClient { return redistest.Cluster(t).Client() },
	"ring":     ring,
}

func TestEachCallerGetsItsOwnResult(t *testing.T) {
	t.Parallel()
	for name, dial := range topologies {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := dial(t)
			trips := redistest.CountTrips(client)
			h := (*hub.Hub)(redistest.Kit(t, client))
			keys := make([]string, 600)
			for i := range keys {
				keys[i] = "k" + strconv.Itoa(i)
				client.Set(t.Context(), keys[i], i, 0)
			}
			get := getter(h)
			var callers sync.WaitGroup
			for i, key := range keys {
				callers.Go(func() {
					if got, err := get.Do(t.Context(), key); got != strconv.Itoa(i) {
						t.Errorf("%s = %q, %v", key, got, err)
					}
					// The script is new to every node, and meets it inside pipelines.
					if got, err := h.Do(t.Context(), increment.Command([]string{"n" + key})); got.Value != int64(1) {
						t.Errorf("increment %s = %v, %v", key, got.Value, err)
					}
				})
			}
			callers.Wait()

			trips.Store(0)
			for i, r := range get.DoAll(t.Context(), keys) {
				if r.Value != strconv.Itoa(i) {
					t.Fatalf("%s = %+v", keys[i], r)
				}
			}
			if n := trips.Load(); n > 3 || n > 1 && !h.Sharded() {
				t.Errorf("600 keys took %d round trips; want one per node", n)
			}
			for _, key := range keys[:50] {
				if beside := "other" + h.TagBeside(key); h.Node(beside) != h.Node(key) {
					t.Errorf("%s is not beside %s", beside, key)
				}
			}
		})
	}
}

func TestConcurrentCallsShareRoundTrips(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	client := server.Client()
	trips := redistest.CountTrips(client)
	get := getter((*hub.Hub)(redistest.Kit(t, client)))
	server.Freeze()
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			if _, err := get.Do(t.Context(), "k"); err != nil {
				t.Error(err)
			}
		})
	}
	time.Sleep(300 * time.Millisecond)
	server.Thaw()
	callers.Wait()
	if n := trips.Load(); n > 50 {
		t.Errorf("200 calls took %d round trips", n)
	}
}

func TestALostReplyNeverRunsAScriptTwice(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		proxy := server.Proxy()
		h := (*hub.Hub)(redistest.Kit(t, redistest.Dial(t, proxy.Addr)))
		command := increment.Command([]string{"counter"})
		if _, err := h.Do(t.Context(), command); err != nil {
			t.Fatal(err)
		}
		proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("counter")) })
		if _, err := h.Do(t.Context(), command); !errors.Is(err, hub.ErrUnavailable) {
			t.Errorf("alone: %v", err)
		}
		if err := hub.FirstError(h.DoAll(t.Context(), []hub.Command{command, command})); !errors.Is(err, hub.ErrUnavailable) {
			t.Errorf("in a pipeline: %v", err)
		}
		if n, _ := server.Client().Get(t.Context(), "counter").Int(); n < 3 || n > 4 {
			t.Errorf("4 calls counted %d", n)
		}
	})
}

func TestAFrozenServerIsGivenUpOnAndFoundAgain(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	// Left to itself this client would wait for ever.
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: -1})
	t.Cleanup(func() { client.Close() })
	kit := redistest.Kit(t, client, rediskit.WithTimeout(250*time.Millisecond))
	h := (*hub.Hub)(kit)
	get := getter(h)

	server.Freeze()
	if _, err := get.Do(t.Context(), "k"); !errors.Is(err, hub.ErrUnavailable) {
		t.Fatalf("frozen: %v", err)
	}
	redistest.Eventually(t, "calls stop waiting", func() bool {
		_, err := get.Do(t.Context(), "k")
		return errors.Is(err, hub.ErrDown)
	})
	server.Thaw()
	node := h.Node("k")
	redistest.Eventually(t, "the node is up", node.Up)
	redistest.Eventually(t, "the node has settled", node.Settled)
	if redistest.Events(kit, "redis.down") == 0 || redistest.Events(kit, "redis.up") == 0 {
		t.Errorf("events: %v", kit.Events())
	}
}

func TestACallerLeavesWithItsContext(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	get := getter((*hub.Hub)(server.Kit(rediskit.WithTimeout(time.Hour))))
	server.Freeze()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := get.Do(ctx, "k"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}

func TestAnIdleWatcherLearnsOfAnOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	h := (*hub.Hub)(server.Kit(rediskit.WithTimeout(250 * time.Millisecond)))
	h.Watch()
	server.Freeze()
	redistest.Eventually(t, "the node is down", func() bool { return !h.Node("k").Up() })
}

func TestOneFrozenClusterNodeAffectsOnlyItsKeys(t *testing.T) {
	t.Parallel()
	cluster := redistest.Cluster(t)
	h := (*hub.Hub)(cluster.Kit(rediskit.WithTimeout(time.Second)))
	const onFirst, onLast = "b", "a" // slots 3300 and 15495
	redistest.Eventually(t, "the slots are known", func() bool { return h.Node(onFirst) != h.Node(onLast) })
	get := getter(h)
	if err := hub.FirstError(get.DoAll(t.Context(), []string{onFirst, onLast})); err != nil {
		t.Fatal(err)
	}
	cluster.Nodes[0].Freeze()
	redistest.Eventually(t, "the frozen node is down", func() bool {
		results := get.DoAll(t.Context(), []string{onFirst, onLast})
		if results[1].Err != nil {
			t.Fatalf("the healthy node: %v", results[1].Err)
		}
		return errors.Is(results[0].Err, hub.ErrDown)
	})
}

func TestSlotAgreesWithRedis(t *testing.T) {
	t.Parallel()
	client := redistest.Real(t, "--cluster-enabled", "yes").Client()
	for _, key := range []string{"", "a", "123456789", "{}", "{}a{b}", "a{b}c", "{{b}}", "}{a", "a{b", "é\x00\xff"} {
		if want := client.ClusterKeySlot(t.Context(), key).Val(); int64(hub.Slot(key)) != want {
			t.Errorf("Slot(%q) = %d; Redis says %d", key, hub.Slot(key), want)
		}
	}
}

func TestCloseDrainsThenStopsAndLeavesRoundTripsWorking(t *testing.T) {
	t.Parallel()
	h := (*hub.Hub)(redistest.Embedded(t).Kit())
	var order []string
	h.Go(func(ctx context.Context) { <-ctx.Done(); order = append(order, "stopped") })
	for _, name := range []string{"first", "second"} {
		h.OnClose(func(context.Context) error { order = append(order, name); return nil })
	}
	if err := h.Close(t.Context()); err != nil || fmt.Sprint(order) != "[second first stopped]" {
		t.Errorf("Close = %v after %v", err, order)
	}
	if h.Go(func(context.Context) {}) {
		t.Error("background work started after Close")
	}
	if _, err := h.Do(t.Context(), increment.Command([]string{"n"})); err != nil {
		t.Error(err)
	}
}
