package cache_test

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// interceptor runs before the next lone command on row 1, once it is set, and fails it if it returns an error.
type interceptor struct {
	atomic.Pointer[func(context.Context) error]
}

func (*interceptor) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*interceptor) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (i *interceptor) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		for _, arg := range cmd.Args() {
			if key, ok := arg.(*string); ok && *key == "test:Get:1" {
				if f := i.Swap(nil); f != nil {
					if err := (*f)(ctx); err != nil {
						return err
					}
					break
				}
			}
		}
		return next(ctx, cmd)
	}
}

func intercepted(t *testing.T, src *source) (*instance, *interceptor) {
	client, hook := redistest.Real(t).Client(), new(interceptor)
	client.AddHook(hook)
	return newInstance(t, redistest.Kit(t, client), src), hook
}

func TestAWriteWhoseCallerLeavesDuringItsLostEvictionEvictsAgain(t *testing.T) {
	t.Parallel()
	in, hook := intercepted(t, newSource())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	returned := make(chan struct{})
	must(t, in.writeThrough(ctx, 1, 2, func(context.Context) error {
		in.src.set(1, 2)
		hook.Store(new(func(context.Context) error {
			cancel()
			<-returned
			return errors.New("the connection broke")
		}))
		return nil
	}))
	close(returned)
	// A fence that merely lapsed would leave the guard fenced for 10 s more, and then missing.
	client := hub.Client((*hub.Hub)(in.kit))
	redistest.Eventually(t, "the guard has a new token", func() bool {
		return client.GetRange(t.Context(), "test:Get:1|", 0, 1).Val() == "~T"
	})
	in.await(rediskit.SourceRedis, 1, 2)
}

func TestReadsOfLargeEntriesHoldUpNoOtherCall(t *testing.T) {
	t.Parallel()
	in, hook := intercepted(t, newSource())
	large := &row{ID: 1, Version: 1}
	for range hub.BulkBytes / 16 {
		large.Notes = append(large.Notes, rand.Text())
	}
	for range 2 {
		_, err := in.Get(t.Context(), 1, func(context.Context, int) (*row, error) { return large, nil })
		must(t, err)
	}
	// Each read is stuck in a trip of its own, until the lane has no room for another.
	held, open := make(chan struct{}, 1), make(chan struct{})
	defer close(open)
	var stuck atomic.Int32
	for range 2 {
		hook.Store(new(func(ctx context.Context) error {
			stuck.Add(1)
			defer stuck.Add(-1)
			held <- struct{}{}
			select {
			case <-open:
			case <-ctx.Done():
			}
			return errSource
		}))
		go func() { _, _ = in.get(t.Context(), 1) }()
		redistest.Receive(t, held)
	}
	if _, err := (*hub.Hub)(in.kit).Do(t.Context(), hub.Command{Args: []any{"ping"}}); err != nil || stuck.Load() != 2 {
		t.Errorf("the call waited for a large read to time out: %v", err)
	}
}

func TestASlowClaimDoesNotPutOffTheExpiryThatLocalTiersGoBy(t *testing.T) {
	t.Parallel()
	in, hook := intercepted(t, newSource())
	hook.Store(new(func(context.Context) error { // the read, which the claim follows
		hook.Store(new(func(context.Context) error { time.Sleep(300 * time.Millisecond); return nil }))
		return nil
	}))
	in.expect(1, 1)
	client := hub.Client((*hub.Hub)(in.kit))
	stated := binary.LittleEndian.Uint64([]byte(client.GetRange(t.Context(), "test:Get:1", 10, 15).Val() + "\x00\x00"))
	if late := int64(stated) - client.PExpireTime(t.Context(), "test:Get:1").Val().Milliseconds(); late > 1 {
		t.Errorf("the entry claims to last %d ms longer than its key", late)
	}
}
