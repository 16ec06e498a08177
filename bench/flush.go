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
	//redis:cache mode=writebehind by=v.ID flush=10ms durability=memory
	Singly(ctx context.Context, v visit) error
	//redis:cache mode=writebehind by=v.ID flush=10ms durability=memory bulk=All
	InBulk(ctx context.Context, v visit) error
	All(ctx context.Context, visits []visit) error
}

// window is a sink that holds writers back while 4,096 calls are unapplied, so that they go at its pace.
type window chan struct{}

func newWindow() window { return make(window, 4096) }

func (w window) Singly(context.Context, visit) error         { return w.apply(1) }
func (w window) InBulk(context.Context, visit) error         { return w.apply(1) }
func (w window) All(_ context.Context, visits []visit) error { return w.apply(len(visits)) }

func (w window) apply(calls int) error {
	for range calls {
		<-w
	}
	return nil
}

func (w window) side(name string, queue func(context.Context, visit) error) side {
	return side{name, func(ctx context.Context, worker, n int) error {
		w <- struct{}{}
		err := queue(ctx, visit{int64(worker<<8 + n%256), "/kettles"})
		if err != nil {
			<-w
		}
		return err
	}}
}

func init() {
	// A round ends with a wait for the next flush, so a short one would time mostly that.
	register(
		row{work: "Write-behind: a log line, queued and applied", targets: byHand, stretch: 4, sides: flushSides(Flushed.Singly)},
		row{work: "Write-behind: a log line, queued and applied in bulk", targets: byHand, stretch: 4, sides: flushSides(Flushed.InBulk)},
	)
}

func flushSides(method func(Flushed, context.Context, visit) error) func(*env) []side {
	return func(e *env) []side {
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
		log := must(NewRedisFlushed(e.kit(), ours))
		return []side{
			ours.side("rediskit", func(ctx context.Context, v visit) error { return method(log, ctx, v) }),
			theirs.side("go-redis XADD, XRANGE, XDEL", func(ctx context.Context, v visit) error { return addVisit(ctx, rdb, v.ID, v.Page) }),
		}
	}
}

// consumeVisits is a lone consumer that acknowledges a page at a time, without a lease, retries or dead letters.
func consumeVisits(until context.Context, rdb redis.UniversalClient, sink Flushed) {
	const page = 1000
	for until.Err() == nil {
		var ids []string
		for _, message := range must(rdb.XRangeN(ctx, visitStream, "-", "+", page).Result()) {
			var v visit
			check(json.Unmarshal([]byte(message.Values["args"].(string)), &v))
			check(sink.Singly(ctx, v))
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
