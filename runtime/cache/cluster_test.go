package cache_test

import (
	"context"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestAWriteEvictsFromASlotThatIsMoving(t *testing.T) {
	t.Parallel()
	cluster, src := redistest.Cluster(t), newSource()
	a, b := newInstance(t, cluster.Kit(), src), newInstance(t, cluster.Kit(), src)
	for _, in := range []*instance{a, b} {
		redistest.Eventually(t, "the slots are known", func() bool { return !(*hub.Hub)(in.kit).Node("").StandsIn() })
	}
	b.await(rediskit.SourceRedis, 1, 1)
	cluster.BeginMove("test:Get:1")
	a.set(1, 2)
	b.expect(1, 2)
	must(t, a.writeThrough(context.Background(), 1, 3, a.commit(1, 3)))
	b.expect(1, 3)
	if n := redistest.Events(a.kit, "evict.kept"); n > 0 {
		t.Errorf("%d evictions did not reach Redis", n)
	}
}

func TestAWriteThroughOnAClusterIsStoredAndEvictsEveryVariant(t *testing.T) {
	t.Parallel()
	cluster, src := redistest.Cluster(t), newSource()
	plain, variant := newInstance(t, cluster.Kit(), src, withTags), newInstance(t, cluster.Kit(), src, withName)
	variant.await(rediskit.SourceRedis, 1, 1)
	plain.await(rediskit.SourceRedis, 1, 1)
	must(t, plain.writeThrough(t.Context(), 1, 2, plain.commit(1, 2)))
	plain.expectFrom(rediskit.SourceRedis, 1, 2)
	variant.expectFrom(rediskit.SourceInner, 1, 2)
}
