package main

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
)

// Users is the source behind the cache rows.
type Users interface {
	//redis:cache
	Small(ctx context.Context, id int64) (*User, error)
	//redis:cache
	Large(ctx context.Context, id int64) ([]User, error)
	//redis:cache tags=user:{id}
	Tagged(ctx context.Context, id int64) (*User, error)
	//redis:cache batch=Small
	Many(ctx context.Context, ids []int64) (map[int64]*User, error)
	//redis:evict Small(id)
	Touch(ctx context.Context, id int64) error
	//redis:cache mode=writethrough set=Small(u.ID) value=u
	Save(ctx context.Context, u *User) error
}

// LocalUsers is apart, since a Kit with a local tier also hears of every write.
type LocalUsers interface {
	//redis:cache local=1m
	Small(ctx context.Context, id int64) (*User, error)
	//redis:cache local=1m
	Large(ctx context.Context, id int64) ([]User, error)
}

// source answers at once, so that a miss times only the cache.
type source struct {
	loads atomic.Int64
	user  User
}

func newSource() *source { return &source{user: *small(1000)} }

func (s *source) Small(_ context.Context, id int64) (*User, error) {
	s.loads.Add(1)
	user := s.user
	user.ID = id
	return &user, nil
}

func (s *source) Large(_ context.Context, id int64) ([]User, error) {
	s.loads.Add(1)
	return large(id), nil
}

func (s *source) Save(context.Context, *User) error                   { return nil }
func (s *source) Tagged(ctx context.Context, id int64) (*User, error) { return s.Small(ctx, id) }
func (s *source) Touch(context.Context, int64) error                  { return nil }

func (s *source) Many(ctx context.Context, ids []int64) (map[int64]*User, error) {
	users := make(map[int64]*User, len(ids))
	for _, id := range ids {
		users[id], _ = s.Small(ctx, id)
	}
	return users, nil
}

// getter is a cached read.
type getter[V any] struct {
	name string
	get  func(context.Context, int64) (V, error)
}

// keySpace says which of n keys each call reads.
type keySpace struct {
	n    int
	pick func(worker, n int) int64
}

// disjoint gives each worker keys of its own. Their number is a power of two, so that picking costs no division.
func disjoint(e *env, total int) keySpace {
	each := 1 << (bits.Len(uint(max(1, total/e.goroutines))) - 1)
	return keySpace{each * e.goroutines, func(worker, n int) int64 { return int64(worker*each + n&(each-1)) }}
}

// zipf has all workers draw from one skewed distribution.
func zipf(_ *env, total int) keySpace {
	random, draws := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, uint64(total-1)), make([]int64, 1<<16)
	for i := range draws {
		draws[i] = int64(random.Uint64())
	}
	return keySpace{total, func(worker, n int) int64 { return draws[(worker*997+n)%len(draws)] }}
}

var errWrongUser = errors.New("another user came back")

func isSmall(u *User, id int64) bool  { return u.ID == id && len(u.Roles) == 2 }
func isLarge(u []User, id int64) bool { return len(u) == 200 && isSmall(&u[199], id+199) }

func readOne[V any](ctx context.Context, g getter[V], is func(V, int64) bool, id int64) error {
	v, err := g.get(ctx, id)
	if err == nil && !is(v, id) {
		return errWrongUser
	}
	return err
}

// hits warms every getter, and has its side fail if it ever loads again.
func hits[V any](src *source, keys keySpace, is func(V, int64) bool, getters ...getter[V]) (sides []side) {
	const warmers = 32
	var warm int64
	for _, g := range getters {
		for range 2 {
			var warming sync.WaitGroup
			for first := range min(keys.n, warmers) {
				warming.Go(func() {
					for id := first; id < keys.n; id += warmers {
						must(g.get(ctx, int64(id)))
					}
				})
			}
			warming.Wait()
		}
		sides = append(sides, side{g.name, func(ctx context.Context, worker, n int) error {
			if loads := src.loads.Load(); loads != warm {
				return fmt.Errorf("%d reads were no hits", loads-warm)
			}
			return readOne(ctx, g, is, keys.pick(worker, n))
		}})
	}
	warm = src.loads.Load()
	return sides
}

func cachedUsers(e *env) (*source, *RedisUsers) {
	src := newSource()
	return src, must(NewRedisUsers(e.kit(), src))
}

func localUsers(e *env) (*source, *RedisLocalUsers) {
	src := newSource()
	return src, must(NewRedisLocalUsers(e.kit(), src))
}

func smallHits(space func(*env, int) keySpace, method func(*RedisUsers, context.Context, int64) (*User, error)) func(*env) []side {
	return func(e *env) []side {
		src, users := cachedUsers(e)
		ours := getter[*User]{"rediskit", func(ctx context.Context, id int64) (*User, error) { return method(users, ctx, id) }}
		return hits(src, space(e, 1024), isSmall, ours, rueidisMsgpack(e, src.Small, false), goRedisCache(e, src.Small).getter)
	}
}

func largeHits(space func(*env, int) keySpace) func(*env) []side {
	return func(e *env) []side {
		src, users := cachedUsers(e)
		return hits(src, space(e, 128), isLarge, getter[[]User]{"rediskit", users.Large}, rueidisMsgpack(e, src.Large, false), goRedisCache(e, src.Large).getter)
	}
}

func init() {
	register(
		row{work: "Cache: Redis hit, small", targets: map[int]float64{8: 1, 64: 4}, sides: smallHits(disjoint, (*RedisUsers).Small)},
		row{work: "Cache: Redis hit, small, Zipf keys", targets: map[int]float64{8: 1, 64: 4}, sides: smallHits(zipf, (*RedisUsers).Small)},
		row{work: "Cache: Redis hit, small, tagged", targets: map[int]float64{64: 2}, sides: smallHits(disjoint, (*RedisUsers).Tagged)},
		row{work: "Cache: Redis hit, small, against go-redis/cache", targets: map[int]float64{64: 2}, sides: func(e *env) []side {
			src, users := cachedUsers(e)
			return hits(src, disjoint(e, 1024), isSmall, getter[*User]{"rediskit", users.Small}, goRedisCache(e, src.Small).getter)
		}},
		row{work: "Cache: Redis hit, small, against a bare GET", targets: map[int]float64{1: 1 / 1.15}, sides: bareGet},
		row{work: "Cache: Redis hit, large", targets: map[int]float64{8: 1, 64: 4}, sides: largeHits(disjoint)},
		row{work: "Cache: local hit, small", targets: map[int]float64{1: 8, 8: 8, 64: 8}, inProcess: true, sides: func(e *env) []side {
			src, users := localUsers(e)
			return hits(src, disjoint(e, 1024), isSmall, getter[*User]{"rediskit", users.Small}, rueidisMsgpack(e, src.Small, true))
		}},
		row{work: "Cache: local hit, large", targets: map[int]float64{1: 8, 8: 8, 64: 8}, inProcess: true, sides: func(e *env) []side {
			src, users := localUsers(e)
			return hits(src, disjoint(e, 128), isLarge, getter[[]User]{"rediskit", users.Large}, rueidisMsgpack(e, src.Large, true))
		}},
		row{work: "Cache: miss and fill, against go-redis/cache", targets: map[int]float64{8: 1, 64: 2}, sides: func(e *env) []side {
			src, users := cachedUsers(e)
			return misses(getter[*User]{"rediskit", users.Small}, goRedisCache(e, src.Small).getter)
		}},
		row{work: "Cache: miss and fill, against rueidisaside", targets: map[int]float64{1: 1, 8: 1, 64: 2}, sides: func(e *env) []side {
			src, users := cachedUsers(e)
			return misses(getter[*User]{"rediskit", users.Small}, rueidisAside(e, src.Small))
		}},
		row{work: "Cache: batch of 20 hits", targets: map[int]float64{8: 1, 64: 2}, sides: batchHits},
		row{work: "Cache: 95% reads, 5% evicting writes", targets: map[int]float64{8: 1, 64: 2}, sides: readsAndWrites},
		row{work: "Cache: write-through, against a peer that can go stale", sides: writesThrough},
		row{work: "Cache: Redis hit, large, Zipf keys", targets: map[int]float64{8: 1, 64: 4}, sides: largeHits(zipf)},
	)
}

func bareGet(e *env) []side {
	src, users := cachedUsers(e)
	keys, client := disjoint(e, 1024), e.goRedis()
	ours := hits(src, keys, isSmall, getter[*User]{"rediskit", users.Small})
	for id := range int64(keys.n) {
		check(client.Set(ctx, peerKey("bare", id), pack(small(id)), 0).Err())
	}
	return append(ours, side{"go-redis GET", func(ctx context.Context, worker, n int) error {
		return client.Get(ctx, peerKey("bare", keys.pick(worker, n))).Err()
	}})
}

func misses(getters ...getter[*User]) (sides []side) {
	for _, g := range getters {
		sides = append(sides, side{g.name, func(ctx context.Context, worker, n int) error {
			return readOne(ctx, g, isSmall, int64(n)<<8|int64(worker))
		}})
	}
	return sides
}

func batchHits(e *env) []side {
	const size = 20
	src, users := cachedUsers(e)
	batch := func(many func(context.Context, []int64) (map[int64]*User, error)) func(context.Context, int64) (map[int64]*User, error) {
		return func(ctx context.Context, first int64) (map[int64]*User, error) {
			ids := make([]int64, size)
			for i := range ids {
				ids[i] = first*size + int64(i)
			}
			return many(ctx, ids)
		}
	}
	is := func(users map[int64]*User, first int64) bool {
		return len(users) == size && isSmall(users[first*size], first*size)
	}
	return hits(src, disjoint(e, 128), is,
		getter[map[int64]*User]{"rediskit", batch(users.Many)},
		getter[map[int64]*User]{"rueidis MGET + msgpack", batch(rueidisMany(e, src))})
}

func readsAndWrites(e *env) []side {
	src, users := cachedUsers(e)
	keys, cached, client := disjoint(e, 1024), goRedisCache(e, src.Small), e.rueidis()
	mixed := func(g getter[*User], evict func(context.Context, int64) error) side {
		return side{g.name, func(ctx context.Context, worker, n int) error {
			if n%20 == 19 {
				return evict(ctx, keys.pick(worker, n/20))
			}
			return readOne(ctx, g, isSmall, keys.pick(worker, n))
		}}
	}
	return []side{
		mixed(getter[*User]{"rediskit", users.Small}, users.Touch),
		mixed(cached.getter, cached.evict),
		mixed(rueidisGetter(client, src.Small, false), func(ctx context.Context, id int64) error {
			return client.Do(ctx, client.B().Del().Key(peerKey("rueidis", id)).Build()).Error()
		}),
	}
}

// writesThrough has a peer that sets the entry after the write, in one round trip to our two.
func writesThrough(e *env) []side {
	src, users := cachedUsers(e)
	keys, client := disjoint(e, 1024), e.rueidis()
	saving := func(name string, save func(context.Context, *User) error) side {
		return side{name, func(ctx context.Context, worker, n int) error {
			return save(ctx, must(src.Small(ctx, keys.pick(worker, n))))
		}}
	}
	return []side{saving("rediskit", users.Save), saving("rueidis + msgpack", func(ctx context.Context, u *User) error {
		return rueidisSet(ctx, client, peerKey("rueidis", u.ID), u)
	})}
}

func peerKey(peer string, id int64) string {
	return "bench:" + peer + ":user:" + strconv.FormatInt(id, 10)
}
