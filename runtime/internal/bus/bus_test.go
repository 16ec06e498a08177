package bus_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func record() (bus.Handler, chan string) {
	heard := make(chan string, 100)
	return bus.Handler{
		Message: func(channel, payload string) { heard <- channel + "=" + payload },
		Ready:   func() { heard <- "ready" },
		Lost:    func() { heard <- "lost" },
	}, heard
}

func expect(t *testing.T, heard chan string, want ...string) {
	t.Helper()
	for _, w := range want {
		if got := redistest.Receive(t, heard); got != w {
			t.Fatalf("heard %q; want %q", got, w)
		}
	}
}

func TestMessagesArriveOnceTheSubscriptionStands(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, client redis.UniversalClient) {
		b := bus.Of((*hub.Hub)(redistest.Kit(t, client)))
		handler, heard := record()
		all := b.SubscribePattern("news:*", handler)
		if err := all.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		expect(t, heard, "ready")
		for i := range 10 {
			channel := "news:" + strconv.Itoa(i)
			client.Publish(t.Context(), channel, "x")
			expect(t, heard, channel+"=x")
		}
		all.Close()
		if err := b.Subscribe("sport", handler).Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		client.Publish(t.Context(), "news:1", "unwanted")
		client.Publish(t.Context(), "sport", "y")
		expect(t, heard, "ready", "sport=y")
	}
	redistest.Each(t, func(t *testing.T, server *redistest.Server) { check(t, server.Client()) })
	t.Run("cluster", func(t *testing.T) { t.Parallel(); check(t, redistest.Cluster(t).Client()) })
	t.Run("ring", func(t *testing.T) {
		t.Parallel()
		ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": redistest.Real(t).Addr, "b": redistest.Real(t).Addr}})
		t.Cleanup(func() { ring.Close() })
		check(t, ring)
	})
}

func TestABrokenOrSilentConnectionIsReportedAndReplaced(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		proxy := server.Proxy()
		kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr), rediskit.WithTimeout(1e9))
		handler, heard := record()
		sub := bus.Of((*hub.Hub)(kit)).Subscribe("c", handler)
		expect(t, heard, "ready")

		proxy.Cut()
		expect(t, heard, "lost", "ready")

		proxy.MuteSubscriptions(true)
		expect(t, heard, "lost")
		if _, standing := sub.HeardAt(); standing {
			t.Error("a silent subscription still counts as standing")
		}
		proxy.MuteSubscriptions(false)
		expect(t, heard, "ready")
		server.Client().Publish(t.Context(), "c", "x")
		expect(t, heard, "c=x")
	})
}

func TestTheLossOfAnotherClusterNodeIsAGap(t *testing.T) {
	t.Parallel()
	cluster := redistest.Cluster(t)
	h := (*hub.Hub)(cluster.Kit(rediskit.WithTimeout(time.Second)))
	handler, heard := record()
	bus.Of(h).Subscribe("news", handler)
	expect(t, heard, "ready")
	for _, node := range cluster.Nodes {
		if clients := redistest.Dial(t, node.Addr).ClientList(t.Context()).Val(); !strings.Contains(clients, " sub=1 ") {
			node.Kill()
			break
		}
	}
	expect(t, heard, "lost", "ready")
}
