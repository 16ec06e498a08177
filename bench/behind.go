package main

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Behind is a repository whose writes are queued. The rows time the calls, and flush nothing.
type Behind interface {
	//redis:cache
	Get(ctx context.Context, id int64) (*User, error)
	//redis:cache mode=writebehind set=Get(u.ID) value=u flush=1h queue=1e9 durability=memory
	Save(ctx context.Context, u *User) error
	//redis:cache mode=writebehind by=id flush=1h queue=1e9 durability=memory
	Visit(ctx context.Context, id int64, page string) error
}

type noSink struct{ Behind }

func behind(e *env) *RedisBehind {
	ours := must(NewRedisBehind(e.kit(), noSink{}))
	e.cleanup(func() { // or Close would flush all that was timed
		for _, admin := range e.server.admins {
			check(admin.FlushAll(ctx).Err())
		}
	})
	return ours
}

func init() {
	register(
		row{work: "Write-behind: a log line", targets: byHand, sides: logLineSides},
		row{work: "Write-behind: set=", targets: byHand, sides: func(e *env) []side { return saveSides(e, true) }},
		row{work: "Write-behind: set=, against a peer that can go stale", sides: func(e *env) []side { return saveSides(e, false) }},
	)
}

type visit struct {
	ID   int64  `json:"id"`
	Page string `json:"page"`
}

const visitStream = "visits"

func addVisit(ctx context.Context, rdb redis.UniversalClient, id int64, page string) error {
	return rdb.XAdd(ctx, &redis.XAddArgs{Stream: visitStream, Values: []any{"args", must(json.Marshal(visit{id, page}))}}).Err()
}

func logLineSides(e *env) []side {
	ours, rdb := behind(e), e.goRedis()
	return []side{
		{"rediskit", func(ctx context.Context, worker, _ int) error { return ours.Visit(ctx, int64(worker), "/kettles") }},
		{"go-redis XADD", func(ctx context.Context, worker, _ int) error { return addVisit(ctx, rdb, int64(worker), "/kettles") }},
	}
}

// saveSides queues a value and caches it. With fenced, the peer does as we do
// and marks the entry first; without, it takes one round trip and can end up stale.
func saveSides(e *env, fenced bool) []side {
	const perWorker = 100
	ours, rdb, users := behind(e), e.goRedis(), make([]*User, e.goroutines*perWorker)
	for i := range users {
		users[i] = small(int64(i))
	}
	byHand := func(ctx context.Context, worker, n int) error {
		u := users[worker*perWorker+n%perWorker]
		text, key := must(json.Marshal(u)), "user:"+strconv.FormatInt(u.ID, 10)
		if fenced {
			check(rdb.Set(ctx, key, "fence", 10*time.Second).Err())
		}
		_, err := rdb.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: "{saves}:calls", Values: []any{"key", key, "args", text}})
			pipe.HSet(ctx, "{saves}:latest", key, text)
			if !fenced && !*cluster {
				pipe.Set(ctx, key, text, 5*time.Minute)
			}
			return nil
		})
		if err == nil && (fenced || *cluster) {
			err = rdb.Set(ctx, key, text, 5*time.Minute).Err()
		}
		return err
	}
	return []side{
		{"rediskit", func(ctx context.Context, worker, n int) error {
			return ours.Save(ctx, users[worker*perWorker+n%perWorker])
		}},
		{"go-redis", byHand},
	}
}
