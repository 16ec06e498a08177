package cache_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestWriteThroughStoresWithoutALoad(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		for name, shape := range shapes {
			t.Log(name)
			in := newInstance(t, server.Kit(), newSource(), shape.option)
			in.target = shape.target
			must(t, in.writeThrough(t.Context(), 1, 2, in.commit(1, 2)))
			in.expectFrom(rediskit.SourceRedis, 1, 2)

			// A write may store an entry and evict its tag too.
			must(t, in.writeWith(t.Context(), func(t *cache.Targets, _ *int) {
				in.Store(t, 1, &row{ID: 1, Version: 3})
				in.target(in, t, 1)
			}, in.commit(1, 3)))
			in.expectFrom(rediskit.SourceRedis, 1, 3)
			in.set(1, 4)
			in.expect(1, 4)

			must(t, in.writeWith(t.Context(), func(t *cache.Targets, _ *int) { in.StoreMissing(t, 1) }, in.commit(1, 5)))
			if _, err := in.get(t.Context(), 1); !errors.Is(err, errNotFound) {
				t.Errorf("after StoreMissing: %v", err)
			}
		}
	})
}

func TestAFailedWriteThroughOnlyEvicts(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource())
	if err := in.writeThrough(t.Context(), 1, 2, func(context.Context) error { return errSource }); !errors.Is(err, errSource) {
		t.Fatal(err)
	}
	in.expectFrom(rediskit.SourceInner, 1, 1)
}

func TestAWriteThroughThatOverlapsAnotherWriteOnlyEvicts(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]func(in *instance){
		"evict":         func(in *instance) { in.set(1, 3) },
		"write-through": func(in *instance) { must(in.t, in.writeThrough(context.Background(), 1, 3, in.commit(1, 3))) },
	} {
		for _, late := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				eachShape(t, func(t *testing.T, src *source, a, b *instance) {
					must(t, a.writeWith(t.Context(), func(t *cache.Targets, result *int) {
						if result != nil || !late {
							a.Store(t, 1, &row{ID: 1, Version: 2})
						}
					}, func(context.Context) error {
						src.set(1, 2)
						second(b)
						return nil
					}))
					a.expect(1, 3)
				})
			})
		}
	}
}

func TestTheInnerOfTwoOverlappingWriteThroughsCanCommitFirst(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		must(t, a.writeThrough(t.Context(), 1, 3, func(ctx context.Context) error {
			must(t, b.writeThrough(ctx, 1, 2, b.commit(1, 2)))
			src.set(1, 3)
			b.expect(1, 3)
			return nil
		}))
		b.expect(1, 3)
	})
}

func TestAKeyKnownOnlyFromTheResultIsStored(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, _ *source, a, b *instance) {
		must(t, a.writeWith(t.Context(), func(t *cache.Targets, result *int) {
			if result != nil {
				a.Store(t, 9, &row{ID: 9, Version: 1})
			}
		}, a.commit(9, 1)))
		b.expectFrom(rediskit.SourceRedis, 9, 1)
	})
}

func TestAWriteAndAWriteThroughTakeTwoRoundTrips(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"key", "tag", "pattern"} {
		client := redistest.Real(t).Client()
		trips := redistest.CountTrips(client)
		in := newInstance(t, redistest.Kit(t, client), newSource(), shapes[name].option)
		in.set(1, 2) // loads the script
		trips.Store(0)
		in.set(1, 3)
		must(t, in.writeThrough(t.Context(), 1, 4, in.commit(1, 4)))
		if n := trips.Load(); n != 4 {
			t.Errorf("%s: the two took %d round trips", name, n)
		}
		in.expectFrom(rediskit.SourceRedis, 1, 4)
	}
}

func TestAWriteThroughsTokensLastAsLongAsItsEntry(t *testing.T) {
	t.Parallel()
	for _, ttl := range []time.Duration{time.Minute, 24 * time.Hour} {
		server := redistest.Real(t)
		in := newInstance(t, server.Kit(), newSource(), withPattern, func(s *spec, _ *cache.Config) {
			s.TTL = func(int, *row) time.Duration { return ttl }
		})
		must(t, in.writeThrough(t.Context(), 1, 2, in.commit(1, 2)))
		ends := func(key string) time.Duration { return server.Client().PExpireTime(t.Context(), key).Val() }
		for _, token := range []string{"test:~all:Get", "test:~match:Get:id:Get:1"} {
			if ends(token) < ends("test:Get:1") {
				t.Errorf("with a ttl of %v, %s ends before the entry", ttl, token)
			}
		}
	}
}

func TestAWriteThroughInsideAnotherWriteOfItsTagIsNotServed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"tag", "pattern"} {
		server, src := redistest.Real(t), newSource()
		a, b := newInstance(t, server.Kit(), src, shapes[name].option), newInstance(t, server.Kit(), src, shapes[name].option)
		b.target = shapes[name].target
		// The other write holds the tag's fence before this one reads its token, and commits later.
		must(t, b.write(t.Context(), 1, func(ctx context.Context) error {
			must(t, a.writeThrough(ctx, 1, 2, a.commit(1, 2)))
			src.set(1, 3)
			a.expect(1, 3)
			return nil
		}))
		a.expect(1, 3)
	}
}

func TestAKeyFromTheResultIsNotStoredOnTheTokensOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		must(t, a.writeWith(t.Context(), func(t *cache.Targets, result *int) {
			if a.Store(t, 1, &row{ID: 1, Version: 1}); result != nil {
				a.Store(t, 2, &row{ID: 2, Version: 2})
			}
		}, func(context.Context) error {
			src.set(2, 2)
			b.set(2, 3)
			return nil
		}))
		a.expect(2, 3)
	})
}

func TestAWriteThroughIsStoredThoughItsResultEvictsItsTag(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource(), withTags)
	must(t, in.writeWith(t.Context(), func(t *cache.Targets, result *int) {
		if in.Store(t, 1, &row{ID: 1, Version: 2}); result != nil {
			byTag(in, t, 1)
		}
	}, in.commit(1, 2)))
	in.expectFrom(rediskit.SourceRedis, 1, 2)
}
