package main

import (
	"context"
	"time"

	"github.com/go-redis/cache/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"github.com/vmihailenco/msgpack/v5"
)

const peerTTL = 5 * time.Minute

func pack[V any](v V) []byte { return must(msgpack.Marshal(v)) }

func rueidisMsgpack[V any](e *env, load func(context.Context, int64) (V, error), local bool) getter[V] {
	return rueidisGetter(e.rueidis(), load, local)
}

func rueidisGetter[V any](client rueidis.Client, load func(context.Context, int64) (V, error), local bool) getter[V] {
	return rueidisKeyed(client, func(id int64) string { return peerKey("rueidis", id) }, load, local)
}

func rueidisSet[V any](ctx context.Context, client rueidis.Client, key string, v V) error {
	return client.Do(ctx, client.B().Set().Key(key).Value(rueidis.BinaryString(pack(v))).Px(peerTTL).Build()).Error()
}

// rueidisKeyed is cache-aside by hand, with rueidis's client-side cache if local is set.
func rueidisKeyed[V any](client rueidis.Client, keyOf func(int64) string, load func(context.Context, int64) (V, error), local bool) getter[V] {
	name := "rueidis + msgpack"
	if local {
		name = "rueidis DoCache + msgpack"
	}
	return getter[V]{name, func(ctx context.Context, id int64) (v V, err error) {
		key := keyOf(id)
		var data []byte
		if local {
			data, err = client.DoCache(ctx, client.B().Get().Key(key).Cache(), time.Minute).AsBytes()
		} else {
			data, err = client.Do(ctx, client.B().Get().Key(key).Build()).AsBytes()
		}
		switch {
		case err == nil:
			err = msgpack.Unmarshal(data, &v)
		case rueidis.IsRedisNil(err):
			if v, err = load(ctx, id); err == nil {
				err = rueidisSet(ctx, client, key, v)
			}
		}
		return v, err
	}}
}

func rueidisMany(e *env, src *source) func(context.Context, []int64) (map[int64]*User, error) {
	client := e.rueidis()
	one := rueidisGetter(client, src.Small, false)
	return func(ctx context.Context, ids []int64) (map[int64]*User, error) {
		keys := make([]string, len(ids))
		for i, id := range ids {
			keys[i] = peerKey("rueidis", id)
		}
		replies, err := rueidis.MGet(client, ctx, keys)
		users := make(map[int64]*User, len(ids))
		for i := 0; err == nil && i < len(ids); i++ {
			var user *User
			if reply := replies[keys[i]]; reply.IsNil() {
				user, err = one.get(ctx, ids[i])
			} else {
				err = msgpack.Unmarshal(must(reply.AsBytes()), &user)
			}
			users[ids[i]] = user
		}
		return users, err
	}
}

// evictable is a cached read and its eviction.
type evictable[V any] struct {
	getter[V]
	evict func(context.Context, int64) error
}

func goRedisCache[V any](e *env, load func(context.Context, int64) (V, error)) evictable[V] {
	peer := cache.New(&cache.Options{Redis: e.goRedis()})
	get := func(ctx context.Context, id int64) (v V, err error) {
		err = peer.Once(&cache.Item{
			Ctx: ctx, Key: peerKey("go-redis", id), Value: &v, TTL: peerTTL,
			Do: func(*cache.Item) (any, error) { return load(ctx, id) },
		})
		return v, err
	}
	evict := func(ctx context.Context, id int64) error { return peer.Delete(ctx, peerKey("go-redis", id)) }
	return evictable[V]{getter[V]{"go-redis/cache", get}, evict}
}

func rueidisAside[V any](e *env, load func(context.Context, int64) (V, error)) getter[V] {
	peer := must(rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: e.rueidisOptions()}))
	e.cleanup(peer.Close)
	return getter[V]{"rueidisaside", func(ctx context.Context, id int64) (v V, err error) {
		data, err := peer.Get(ctx, peerTTL, peerKey("aside", id), func(ctx context.Context, _ string) (string, error) {
			v, err := load(ctx, id)
			return rueidis.BinaryString(pack(v)), err
		})
		if err == nil {
			err = msgpack.Unmarshal([]byte(data), &v)
		}
		return v, err
	}}
}
