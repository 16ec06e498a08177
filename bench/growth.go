package main

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// A growth row times rediskit at ten times a size against itself at the usual one. A ratio of 1 is a flat cost.
func init() {
	grown := func(work string, crowd int, at func(e *env, scale int) side) row {
		return row{work: "Growth: " + work, callers: []int{64}, crowd: crowd, sides: func(e *env) []side {
			return []side{{"tenfold", at(e, 10).call}, {"rediskit at the usual size", at(e, 1).call}}
		}}
	}
	register(
		grown("hits, 10 × 16,384 keys", 1, func(e *env, scale int) side { return hitsAmong(e, fmt.Sprint("keys", scale), 1, 16_384*scale, false) }),
		grown("local hits, 10 × 4,096 keys", 1, func(e *env, scale int) side { return hitsAmong(e, fmt.Sprint("local", scale), 1, 4096*scale, true) }),
		grown("hits, 10 × 20 methods", 1, func(e *env, scale int) side { return hitsAmong(e, fmt.Sprint("methods", scale), 20*scale, 4096, false) }),
		grown("hits, 10 × 64 callers", 10, func(e *env, scale int) side { return hitsAmong(e, fmt.Sprint("callers", scale), 1, 4096, false) }),
		grown("hits, 10 × 200 rows in a value (0.1 is in step)", 1, hitsOfSize),
		grown("limiter, 10 × 10,000 keys", 1, func(e *env, scale int) side { return ourLimiter(e, Limited.Sliding, clientsOf(e, manyClients*scale)) }),
		grown("limiter, 10 × 64 callers", 10, func(e *env, _ int) side { return ourLimiter(e, Limited.Sliding, clientsOf(e, manyClients)) }),
		grown("evicting one key, 10 × 64 callers", 10, func(e *env, _ int) side {
			_, users := cachedUsers(e)
			return side{call: func(ctx context.Context, _, _ int) error { return users.Touch(ctx, 1) }}
		}),
	)
}

func keysNamed(name string) cache.Keys[int64] {
	return cache.Keys[int64]{Name: name, Key: func(b []byte, id int64) []byte { return key.Int(append(append(b, name...), ':'), id) }}
}

// scattered has each worker go through all keys, in an order that a processor's caches do not foresee.
func scattered(total int) keySpace {
	return keySpace{total, func(worker, n int) int64 { return int64((worker*7919 + n*104_729) % total) }}
}

// hitsAmong spreads keys over methods, which it makes with the runtime's API.
func hitsAmong(e *env, name string, methods, keys int, local bool) side {
	src, kit, config := newSource(), e.kit(), cache.DefaultConfig()
	if local {
		config.Local, config.LocalSize = peerTTL, 1<<30
	}
	cached := make([]*cache.Method[int64, *User], methods)
	for i := range cached {
		cached[i] = must(cache.NewComparable(kit, cache.Spec[int64, *User]{Keys: keysNamed(fmt.Sprint(name, ".", i)), Codec: redisCodecUserPointer()}, config))
	}
	return hits(src, scattered(keys), isSmall, getter[*User]{get: func(ctx context.Context, id int64) (*User, error) {
		return cached[int(id)%methods].Get(ctx, id, src.Small)
	}})[0]
}

func hitsOfSize(e *env, scale int) side {
	src := newSource()
	cached := must(cache.NewComparable(e.kit(), cache.Spec[int64, []User]{Keys: keysNamed(fmt.Sprint("size", scale)), Codec: redisCodecUserList()}, cache.DefaultConfig()))
	load := func(ctx context.Context, id int64) (users []User, _ error) {
		for part := range int64(scale) {
			users = append(users, must(src.Large(ctx, id+200*part))...)
		}
		return users, nil
	}
	is := func(users []User, id int64) bool { return len(users) == 200*scale && users[0].ID == id }
	return hits(src, scattered(128), is, getter[[]User]{get: func(ctx context.Context, id int64) ([]User, error) { return cached.Get(ctx, id, load) }})[0]
}
