package cache_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestMissHitEvict(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, server *redistest.Server) {
		for name, shape := range shapes {
			src := newSource()
			a, b := newInstance(t, server.Kit(), src, shape.option), newInstance(t, server.Kit(), src, shape.option)
			b.target = shape.target
			must(t, a.Evict(t.Context(), 1))
			t.Log(name)
			a.expectFrom(rediskit.SourceInner, 1, 1)
			b.await(rediskit.SourceRedis, 1, 1)
			b.set(1, 2)
			a.expectFrom(rediskit.SourceInner, 1, 2)
			a.await(rediskit.SourceRedis, 1, 2)
			if server.Nodes == nil {
				expectLoads(t, src, 2)
			}
		}
	}
	redistest.Each(t, check)
	t.Run("cluster", func(t *testing.T) { t.Parallel(); check(t, redistest.Cluster(t)) })
}

func TestAHitTakesOneRoundTrip(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		client, src := redistest.Real(t).Client(), newSource()
		trips := redistest.CountTrips(client)
		in := newInstance(t, redistest.Kit(t, client), src, shape.option)
		_, err := in.getMany(t.Context(), 1, 2, 3)
		must(t, err)
		// Tags are extended in the background.
		redistest.Eventually(t, name+": a hit and a batch of hits take one round trip each", func() bool {
			trips.Store(0)
			in.expectFrom(rediskit.SourceRedis, 1, 1)
			rows, _ := in.getMany(t.Context(), 3, 2, 1)
			return trips.Load() == 2 && len(rows) == 3
		})
		expectLoads(t, src, 1)
	}
}

func TestAColdStreakSavesARoundTripAndStillFindsEntries(t *testing.T) {
	t.Parallel()
	client, src := redistest.Real(t).Client(), newSource()
	trips := redistest.CountTrips(client)
	in := newInstance(t, redistest.Kit(t, client), src)
	for id := 1; id <= 10; id++ {
		src.set(id, 1)
		trips.Store(0)
		in.expectFrom(rediskit.SourceInner, id, 1)
	}
	if trips.Load() != 2 {
		t.Errorf("a miss took %d round trips", trips.Load())
	}
	in.expectFrom(rediskit.SourceRedis, 1, 1)
}

type missingError struct{ ID int }

func (e *missingError) Error() string { return fmt.Sprintf("row %d is missing", e.ID) }

func TestNotFoundIsCachedAndOtherErrorsAreNot(t *testing.T) {
	t.Parallel()
	opaque := errors.New("code 404")
	notFound := func(s *spec, _ *cache.Config) {
		s.NotFound = append(s.NotFound, cache.ErrorType(codec.JSON[*missingError]()),
			cache.ErrorFunc(func(err error) bool { return strings.Contains(err.Error(), "404") }))
	}
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		a, b := newInstance(t, server.Kit(), nil, notFound), newInstance(t, server.Kit(), nil, notFound)
		for id, c := range []struct {
			err   error
			same  func(error) bool
			loads int
		}{
			{nil, func(err error) bool { return err == nil }, 1},
			{errNotFound, func(err error) bool { return err == errNotFound }, 1}, //nolint:errorlint // == must keep working
			{fmt.Errorf("row 2: %w", errNotFound), func(err error) bool { return errors.Is(err, errNotFound) }, 1},
			{&missingError{3}, func(err error) bool { e, ok := errors.AsType[*missingError](err); return ok && e.ID == 3 }, 1},
			{opaque, func(err error) bool { return errors.Is(err, opaque) }, 2}, // once on each instance
			{errSource, func(err error) bool { return errors.Is(err, errSource) }, 4},
		} {
			loads := 0
			for _, in := range []*instance{a, b, a, b} {
				r, err := in.Get(t.Context(), id, func(context.Context, int) (*row, error) { loads++; return nil, c.err })
				if r != nil || !c.same(err) || fmt.Sprint(err) != fmt.Sprint(c.err) {
					t.Errorf("%v came back as %v, %v", c.err, r, err)
				}
			}
			if loads != c.loads {
				t.Errorf("%v: %d loads; want %d", c.err, loads, c.loads)
			}
		}
		if ttl := server.Client().PTTL(t.Context(), "test:Get:1").Val(); ttl <= 0 || ttl > 30*time.Second {
			t.Errorf("not-found lives for %v", ttl)
		}
	})
}

func TestCreateRemovesNotFound(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource())
	if _, err := in.get(t.Context(), 9); !errors.Is(err, errNotFound) {
		t.Fatal(err)
	}
	_, err := cache.Write(t.Context(), in.writer, func(t *cache.Targets, id *int) {
		if id != nil {
			in.keys.Evict(t, *id)
		}
	}, func(context.Context) (int, error) { in.src.set(9, 1); return 9, nil })
	must(t, err)
	in.expect(9, 1)
}

func TestLifetimes(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	client := server.Client()
	in := newInstance(t, server.Kit(), src, func(s *spec, c *cache.Config) {
		s.TTL = func(_ int, r *row) time.Duration { return time.Duration(r.Version) * time.Hour }
		s.If = func(id int, _ *row) bool { return id != 2 }
	})
	distinct := map[time.Duration]bool{}
	for id := 10; id < 40; id++ {
		src.set(id, 10)
		in.expect(id, 10)
		ttl := client.TTL(t.Context(), fmt.Sprint("test:Get:", id)).Val()
		if distinct[ttl] = true; ttl > 10*time.Hour || ttl < 9*time.Hour-time.Minute {
			t.Errorf("a lifetime of 10h became %v", ttl)
		}
	}
	if len(distinct) < 10 {
		t.Errorf("only %d lifetimes among 30 entries", len(distinct))
	}
	if floor := client.TTL(t.Context(), "test:~all:Get").Val(); floor < 9*time.Hour {
		t.Errorf("the floor expires in %v, before its entries", floor)
	}
	src.set(3, 0)
	for range 2 {
		in.expectFrom(rediskit.SourceInner, 2, 1)
		in.expectFrom(rediskit.SourceInner, 3, 0)
	}
}

func TestJunkIsAMissCountedAndReplaced(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		in, client, ctx := newInstance(t, server.Kit(), newSource()), server.Client(), t.Context()
		const at = "test:Get:1"
		for i, spoil := range []func(){
			func() { client.Set(ctx, at, "junk", 0) },
			func() { client.Set(ctx, at, "~F", 0) },
			func() { client.Set(ctx, at, "", 0) },
			func() { client.Del(ctx, at); client.LPush(ctx, at, "a list") },
			func() { client.Append(ctx, at, "tail") },
		} {
			spoil()
			before := redistest.Events(in.kit, "cache.corrupt")
			in.expectFrom(rediskit.SourceInner, 1, 1)
			in.expectFrom(rediskit.SourceRedis, 1, 1)
			if redistest.Events(in.kit, "cache.corrupt") == before {
				t.Errorf("junk %d was not counted", i)
			}
		}
		client.Set(ctx, at, "~L"+strings.Repeat("9", 40), 0)
		client.Del(ctx, "test:~all:Get")
		client.LPush(ctx, "test:~all:Get", "a list")
		in.expectFrom(rediskit.SourceInner, 1, 1)
		in.expectFrom(rediskit.SourceRedis, 1, 1)
	})
}

func TestBuildsShareEvictionsButNotEntries(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	old := newInstance(t, server.Kit(), src)
	next := newInstance(t, server.Kit(), src, func(s *spec, _ *cache.Config) { s.Shape = "one more field" })
	old.expect(1, 1)
	next.expectFrom(rediskit.SourceInner, 1, 1)
	old.set(1, 2)
	next.expect(1, 2)
	old.expectFrom(rediskit.SourceInner, 1, 2)
	next.set(1, 3)
	old.expect(1, 3)
}

type tenantKey struct{}

func withTenant(s *spec, _ *cache.Config) {
	s.Vary = func(ctx context.Context, b []byte, _ int) ([]byte, bool) {
		tenant, _ := ctx.Value(tenantKey{}).(string)
		return key.String(b, tenant), tenant != ""
	}
}

func TestVariantsAreSeparateAndEvictedTogether(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	plain, named := newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src, withName)
	varied := newInstance(t, server.Kit(), src, withTenant, withLocal)
	readAll := func(version int) {
		plain.expect(1, version)
		named.expect(1, version)
		for _, tenant := range []string{"a", "b"} {
			if r, err := varied.get(context.WithValue(t.Context(), tenantKey{}, tenant), 1); err != nil || r.Version != version {
				t.Errorf("tenant %s: %v, %v", tenant, r, err)
			}
		}
	}
	readAll(1)
	readAll(1)
	expectLoads(t, src, 4)
	varied.set(1, 2)
	readAll(2)
	expectLoads(t, src, 8)
	varied.expectFrom(rediskit.SourceInner, 1, 2)
	varied.expectFrom(rediskit.SourceInner, 1, 2)
}

func TestBypassNeitherReadsNorFills(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Embedded(t).Kit(), newSource(), withLocal)
	in.expect(1, 1)
	in.src.set(1, 2)
	if r, _ := in.get(cache.Bypass(t.Context()), 1); r.Version != 2 {
		t.Errorf("Get: %v", r)
	}
	if rows, _ := in.getMany(cache.Bypass(t.Context()), 1); rows[1].Version != 2 {
		t.Errorf("GetMany: %v", rows[1])
	}
	in.expect(1, 1)
}

func TestAValueOverTheLimitIsReturnedUncached(t *testing.T) {
	t.Parallel()
	kit := redistest.Real(t).Kit()
	blobs, err := cache.New(kit, cache.Spec[int, string]{Keys: cache.Keys[int]{Name: "Blob", Key: appendID}, Codec: codec.String()}, cache.DefaultConfig())
	must(t, err)
	loads := 0
	for range 2 {
		blob, err := blobs.Get(t.Context(), 1, func(context.Context, int) (string, error) { loads++; return strings.Repeat("x", 9<<20), nil })
		if len(blob) != 9<<20 || err != nil {
			t.Fatalf("%d bytes, %v", len(blob), err)
		}
	}
	if loads != 2 || redistest.Events(kit, "cache.uncacheable") != 2 {
		t.Errorf("%d loads; events %v", loads, kit.Events())
	}
}

func TestStaleServesExpiredButNeverEvictedEntries(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		a.expect(1, 1)
		src.onLoad(func(context.Context) error { return errSource })
		redistest.Eventually(t, "the entry expires", func() bool { _, err := a.get(t.Context(), 1); return err != nil })
		if r, ok := b.Stale(t.Context(), 1); !ok || r.Version != 1 {
			t.Errorf("after a failed load: %v, %v", r, ok)
		}
		a.set(1, 2)
		if r, ok := b.Stale(t.Context(), 1); ok {
			t.Errorf("after an eviction: %v", r)
		}
	}, func(_ *spec, c *cache.Config) { c.TTL, c.Stale = 100*time.Millisecond, time.Hour })
}

func TestAClusterClientThatReadsReplicasStillReadsTheMaster(t *testing.T) {
	t.Parallel()
	cluster := redistest.Cluster(t)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), ReadOnly: true})
	t.Cleanup(func() { client.Close() })
	client.AddHook(refuse{t, "mget"})
	in := newInstance(t, redistest.Kit(t, client), newSource())
	in.await(rediskit.SourceRedis, 1, 1)
}

// refuse fails the test if the client is given the command by itself.
type refuse struct {
	t       *testing.T
	command string
}

func (refuse) DialHook(next redis.DialHook) redis.DialHook { return next }
func (refuse) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (r refuse) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == r.command {
			r.t.Errorf("sent %v", cmd)
		}
		return next(ctx, cmd)
	}
}

func TestBadConfigsNameTheirCause(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	for want, spoil := range map[string]option{
		"TTL is 0s":      func(_ *spec, c *cache.Config) { c.TTL = 0 },
		"Jitter is 1":    func(_ *spec, c *cache.Config) { c.Jitter = 1 },
		"LocalSize is 0": func(_ *spec, c *cache.Config) { c.Local, c.LocalSize = time.Second, 0 },
		"needs a Codec":  func(s *spec, _ *cache.Config) { s.Codec = codec.Codec[*row]{} },
	} {
		s, config := spec{Keys: cache.Keys[int]{Name: "Get", Key: appendID}, Codec: codec.JSON[*row]()}, cache.DefaultConfig()
		spoil(&s, &config)
		if _, err := cache.New(kit, s, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestLargeValuesAreCompressedIfThatPays(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 20_000)
	for i, random := 0, rand.New(rand.NewPCG(1, 2)); i < len(noise); i++ {
		noise[i] = 'A' + byte(random.IntN(26))
	}
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, client := t.Context(), server.Client()
		a, b := newInstance(t, server.Kit(), nil), newInstance(t, server.Kit(), nil, withLocal)
		for id, c := range []struct {
			note        string
			least, most int64
		}{{strings.Repeat("a kettle, ", 2000), 1, 1000}, {string(noise), 20_000, 20_100}} {
			loads, key := 0, fmt.Sprint("test:Get:", id)
			read := func(in *instance) {
				r, err := in.Get(ctx, id, func(context.Context, int) (*row, error) { loads++; return &row{Notes: []string{c.note}}, nil })
				if err != nil || r.Notes[0] != c.note {
					t.Fatalf("value %d came back changed: %v", id, err)
				}
			}
			for _, in := range []*instance{a, a, b, b} {
				read(in)
			}
			size := client.StrLen(ctx, key).Val()
			if loads != 1 || size < c.least || size > c.most {
				t.Errorf("value %d took %d loads and %d bytes", id, loads, size)
			}
			client.Set(ctx, key, client.GetRange(ctx, key, 0, size-9).Val(), time.Minute)
			read(a)
			if read(a); loads != 2 {
				t.Errorf("value %d, cut short, took %d more loads", id, loads-1)
			}
		}
	})
}
