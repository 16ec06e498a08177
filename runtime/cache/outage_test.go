package cache_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var impatient = rediskit.WithTimeout(250 * time.Millisecond)

func awaitEvent(t *testing.T, kind string, instances ...*instance) {
	t.Helper()
	for _, in := range instances {
		redistest.Eventually(t, kind, func() bool { return redistest.Events(in.kit, kind) > 0 })
	}
}

func TestAWriteDuringAFreezeIsVisibleAfterwards(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, src := redistest.Real(t), newSource()
			a := newInstance(t, server.Kit(impatient), src, shape.option, withLocal)
			idle := newInstance(t, server.Kit(impatient), src, shape.option)
			a.target = shape.target
			a.await(rediskit.SourceLocal, 1, 1)
			idle.await(rediskit.SourceRedis, 1, 1)

			server.Freeze()
			a.expectFrom(rediskit.SourceInner, 2, 1)
			awaitEvent(t, "redis.down", a, idle)
			a.set(1, 2) // nothing is sent now, so only a replay can evict
			a.expect(1, 2)
			server.Thaw()

			idle.await(rediskit.SourceRedis, 1, 2)
			a.await(rediskit.SourceLocal, 1, 2)
			awaitEvent(t, "evict.replayed", a)
		})
	}
}

func TestAfterAnOutageReadsWaitForOtherInstancesReplays(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	writerLink, readerLink := server.Proxy(), server.Proxy()
	writer := newInstance(t, redistest.Kit(t, redistest.Dial(t, writerLink.Addr), impatient), src)
	reader := newInstance(t, redistest.Kit(t, redistest.Dial(t, readerLink.Addr), impatient), src)
	reader.await(rediskit.SourceRedis, 1, 1)
	writerLink.Refuse(true)
	readerLink.Refuse(true)
	awaitEvent(t, "redis.down", writer, reader)
	writer.set(1, 2)

	ups := redistest.Events(reader.kit, "redis.up")
	readerLink.Refuse(false)
	redistest.Eventually(t, "the reader is back", func() bool { return redistest.Events(reader.kit, "redis.up") > ups })
	reader.expect(1, 2)
}

func TestAnInstanceDistrustsEntriesThatItCouldNotEvict(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in, client := newInstance(t, server.Kit(), newSource()), server.Client()
	in.expect(1, 1)
	in.expect(2, 1)
	must(t, client.Do(t.Context(), "acl", "setuser", "default", "-set", "-del").Err()) // reads and probes go on
	in.set(1, 2)
	in.expect(1, 2)
	in.expectFrom(rediskit.SourceRedis, 2, 1)
	if err := in.Evict(t.Context(), 3); err == nil {
		t.Error("Evict hid its failure")
	}

	// Close waits for the replay.
	must(t, client.Do(t.Context(), "acl", "setuser", "default", "+set", "+del").Err())
	must(t, in.kit.Close(t.Context()))
	newInstance(t, server.Kit(), in.src).expect(1, 2)
}

func TestNobodyTrustsAServerThatRefusesWrites(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	writer, reader := newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src)
	reader.await(rediskit.SourceRedis, 1, 1)
	must(t, server.Client().ConfigSet(t.Context(), "min-replicas-to-write", "1").Err())
	writer.set(1, 2)
	awaitEvent(t, "redis.readonly", reader)
	reader.expect(1, 2)

	must(t, server.Client().ConfigSet(t.Context(), "min-replicas-to-write", "0").Err())
	reader.await(rediskit.SourceRedis, 1, 2)
}

func TestAFullServerStillEvicts(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	a, b := newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src)
	a.expect(1, 1)
	must(t, server.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	a.set(1, 2)
	b.expect(1, 2)
}

func TestTooManyKeptEvictionsCollapseToWholeMethods(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, client redis.UniversalClient, nodes []*redistest.Process) {
		src := newSource()
		a := newInstance(t, redistest.Kit(t, client, rediskit.WithTimeout(time.Second)), src)
		tagged := newInstance(t, a.kit, src, withTags, func(s *spec, _ *cache.Config) { s.Keys.Name, s.Variant = "Other", "other" })
		tagged.target = byTag
		for id := 1; id <= 2; id++ {
			a.await(rediskit.SourceRedis, id, 1)
		}
		tagged.await(rediskit.SourceRedis, 3, 1)
		for _, node := range nodes {
			node.Freeze()
		}
		redistest.Eventually(t, "all is down", func() bool { return redistest.Events(a.kit, "redis.down") >= uint64(len(nodes)) })
		a.set(1, 2)
		tagged.set(3, 2)
		must(t, a.writeWith(t.Context(), func(t *cache.Targets, _ *int) {
			for id := range 11_000 {
				a.keys.Evict(t, 100+id)
			}
		}, nothingYet))
		a.set(2, 2)
		awaitEvent(t, "evict.collapsed", a)
		for _, node := range nodes {
			node.Thaw()
		}
		a.await(rediskit.SourceRedis, 1, 2)
		a.await(rediskit.SourceRedis, 2, 2)
		tagged.await(rediskit.SourceRedis, 3, 2)
	}
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		server := redistest.Real(t)
		check(t, server.Client(), []*redistest.Process{server.Process})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		cluster := redistest.Cluster(t)
		check(t, cluster.Client(), cluster.Nodes)
	})
}

func TestOutageFailRefusesReadsAndWrites(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	server.Kill()
	in := newInstance(t, server.Kit(impatient), newSource(), func(_ *spec, c *cache.Config) { c.Outage = cache.OutageFail })
	if _, err := in.get(t.Context(), 1); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("the read: %v", err)
	}
	err := in.write(t.Context(), 1, func(context.Context) error { t.Error("the write went ahead"); return nil })
	if !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("the write: %v", err)
	}
	expectLoads(t, in.src, 0)
}

func TestAKitStartsWhileRedisIsDownAndCloseNamesWhatIsLost(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	server.Kill()
	in := newInstance(t, server.Kit(impatient), newSource(), withLocal)
	in.expect(1, 1)
	must(t, server.Start())
	in.await(rediskit.SourceLocal, 1, 1)

	server.Kill()
	in.set(1, 2)
	if err := in.kit.Close(context.Background()); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("Close: %v", err)
	}
}
