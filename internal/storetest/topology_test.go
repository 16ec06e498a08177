package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestClusterAndRing(t *testing.T) {
	t.Parallel()
	tests := []func(*testing.T, *rediskit.Kit, redis.UniversalClient){testTransfer, testStrings, testDistances, testVisitors, testNotices, testEffects}
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		s := redistest.Cluster(t)
		client := s.Client().(*redis.ClusterClient)
		for _, test := range tests {
			check(t, client.ForEachMaster(t.Context(), flush))
			test(t, s.Kit(), client)
		}
	})
	t.Run("ring", func(t *testing.T) {
		t.Parallel()
		ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": redistest.Real(t).Addr, "b": redistest.Real(t).Addr}})
		t.Cleanup(func() { ring.Close() })
		for _, test := range tests {
			check(t, ring.ForEachShard(t.Context(), flush))
			test(t, redistest.Kit(t, ring), ring)
		}
	})
}

func flush(ctx context.Context, node *redis.Client) error { return node.FlushAll(ctx).Err() }

func TestEveryCallFailsWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	proxy := redistest.Embedded(t).Proxy()
	proxy.Refuse(true)
	ctx, now := t.Context(), time.Now()
	shop := must(NewRedisShop(redistest.Kit(t, redistest.Dial(t, proxy.Addr), rediskit.WithTimeout(100*time.Millisecond))))
	for name, results := range map[string][]any{
		"Transfer": all(shop.Transfer(ctx, "a", "b", 1)), "Balance": all(shop.Balance(ctx, "a")),
		"Place": all(shop.Place(ctx, "a", berlin)), "Near": all(shop.Near(ctx, berlin, geo.Mile, 1)),
		"Visit": all(shop.Visit(ctx, "a", "b")), "Visitors": all(shop.Visitors(ctx, "a", now, now)),
		"Notify": all(shop.Notify(ctx, "a", Notice{})), "Notices": all(shop.Notices(ctx)),
	} {
		fails(t, results, rediskit.ErrUnavailable, "Shop."+name)
	}
}
