package main

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Flushed is a log whose calls are queued and then applied.
type Flushed interface {
	//redis:cache mode=writebehind by=id flush=10ms durability=memory
	Visit(ctx context.Context, id int64, page string) error
}

// window is a sink that holds writers back while 4,096 calls are unapplied, so that they go at its pace.
type window chan struct{}

func newWindow() window { return make(window, 4096) }

func (w window) Visit(context.Context, int64, string) error {
	<-w
	return nil
}

func (w window) side(name string, queue func(context.Context, int64, string) error) side {
	return side{name, func(ctx context.Context, worker, n int) error {
		w <- struct{}{}
		err := queue(ctx, int64(worker<<8+n%256), "/kettles")
		if err != nil {
			<-w
		}
		return err
	}}
}

func init() {
	register(row{work: "Write-behind: a log line, queued and applied", targets: byHand, sides: func(e *env) []side {
		ours, theirs, rdb := newWindow(), newWindow(), e.goRedis()
		consuming, stop := context.WithCancel(ctx)
		var consumer sync.WaitGroup
		consumer.Go(func() { consumeVisits(consuming, rdb, theirs) })
		e.cleanup(func() { stop(); consumer.Wait() })
		e.drain = func() {
			for len(ours)+len(theirs) > 0 {
				time.Sleep(100 * time.Microsecond)
			}
		}
		return []side{
			ours.side("rediskit", must(NewRedisFlushed(e.kit(), ours)).Visit),
			theirs.side("go-redis XADD, XRANGE, XDEL", func(ctx context.Context, id int64, page string) error { return addVisit(ctx, rdb, id, page) }),
		}
	}})
}

// consumeVisits is a lone consumer, without a lease, retries or dead letters.
func consumeVisits(until context.Context, rdb redis.UniversalClient, sink Flushed) {
	const page = 1000
	for until.Err() == nil {
		var ids []string
		for _, message := range must(rdb.XRangeN(ctx, visitStream, "-", "+", page).Result()) {
			var v visit
			check(json.Unmarshal([]byte(message.Values["args"].(string)), &v))
			check(sink.Visit(ctx, v.ID, v.Page))
			ids = append(ids, message.ID)
		}
		if len(ids) > 0 {
			check(rdb.XDel(ctx, visitStream, ids...).Err())
		}
		if len(ids) < page {
			time.Sleep(10 * time.Millisecond)
		}
	}
}
