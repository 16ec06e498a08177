package cache_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestALoadThatBeganBeforeAWriteServesNoLaterReader(t *testing.T) {
	t.Parallel()
	for name, read := range map[string]func(*instance){
		"single": func(in *instance) { in.expect(1, 1) },
		"batch":  func(in *instance) { _, _ = in.getMany(context.Background(), 1, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachShape(t, func(t *testing.T, src *source, a, b *instance) {
				paused, resume := src.pauseNextLoad(t)
				first := background(t, func() { read(a) })
				redistest.Receive(t, paused)
				b.set(1, 2)
				sameInstance := background(t, func() { a.expect(1, 2) })
				otherInstance := background(t, func() { b.expect(1, 2) })
				time.Sleep(50 * time.Millisecond)
				resume()
				first()
				sameInstance()
				otherInstance()
				a.expect(1, 2)
				b.await(rediskit.SourceRedis, 1, 2)
			})
		})
	}
}

func TestASlowLoadThatNobodyOvertakesIsNotStored(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		paused, resume := src.pauseNextLoad(t)
		first := background(t, func() { a.expect(1, 1) })
		redistest.Receive(t, paused)
		b.set(1, 2)
		resume()
		first()
		a.expect(1, 2)
	})
}

func TestALaterReaderDoesNotWaitForAnOutdatedLoad(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource(), withTags)
	paused, resume := in.src.pauseNextLoad(t)
	first := background(t, func() { in.expect(1, 1) })
	redistest.Receive(t, paused)
	in.src.set(1, 2)
	must(t, in.kit.EvictTags(t.Context(), "row:1"))
	background(t, func() { in.expect(1, 2) })()
	resume()
	first()
	in.expectFrom(rediskit.SourceRedis, 1, 2)
}

func TestNothingIsCachedDuringAWriteHoweverLong(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		b.expect(1, 1)
		must(t, a.write(t.Context(), 1, func(context.Context) error {
			time.Sleep(5500 * time.Millisecond) // longer than a fence that is not renewed
			b.expect(1, 1)
			src.set(1, 2)
			b.expect(1, 2)
			return nil
		}))
		b.await(rediskit.SourceRedis, 1, 2)
	})
}

func TestAFailedWriteEvictsAndLeavesNoFence(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		b.expect(1, 1)
		if err := a.write(t.Context(), 1, func(context.Context) error { src.set(1, 2); return errSource }); !errors.Is(err, errSource) {
			t.Fatal(err)
		}
		b.expectFrom(rediskit.SourceInner, 1, 2)
		b.expectFrom(rediskit.SourceRedis, 1, 2)
	})
}

func TestAWriteThatCommitsAfterItReturnedIsSeen(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(cancel func()) error{
		"timeout":      func(func()) error { return fmt.Errorf("query: %w", context.DeadlineExceeded) },
		"gRPC timeout": func(func()) error { return errors.New("rpc error: code = DeadlineExceeded") },
		"cancelled":    func(cancel func()) error { cancel(); return errSource },
		"panic":        func(func()) error { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachShape(t, func(t *testing.T, src *source, a, b *instance) {
				b.expect(1, 1)
				func() {
					defer func() {
						if p := recover(); (p != nil) != (name == "panic") {
							t.Errorf("recovered %v", p)
						}
					}()
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					_ = a.write(ctx, 1, func(context.Context) error { return end(cancel) })
				}()
				time.Sleep(20 * time.Millisecond)
				b.expect(1, 1)
				src.set(1, 2)
				b.expect(1, 2)
			})
		})
	}
}

func TestAWriteWhoseContextEndsAfterItsCommitStillEvicts(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource())
	in.expect(1, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	must(t, in.writeWith(ctx, func(t *cache.Targets, result *int) {
		if result != nil {
			in.keys.Evict(t, 1)
		}
	}, func(context.Context) error { in.src.set(1, 2); cancel(); return nil }))
	in.expect(1, 2)
}

func TestChildWritesAndHangs(t *testing.T) {
	addr, name, _ := strings.Cut(redistest.ChildArg(t), " ")
	in := newInstance(t, redistest.Kit(t, redistest.Dial(t, addr)), newSource(), shapes[name].option)
	in.target = shapes[name].target
	t.Error(in.write(t.Context(), 1, func(context.Context) error {
		fmt.Println("writing")
		time.Sleep(time.Minute)
		return nil
	}))
}

func TestAWriterKilledRightAfterItsCommit(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, src := redistest.Real(t), newSource()
			in := newInstance(t, server.Kit(), src, shape.option)
			in.expect(1, 1)
			child := redistest.Spawn(t, "TestChildWritesAndHangs", server.Addr+" "+name)
			child.Await("writing")
			in.expect(1, 1)

			// This load reads the old row, and ends only when the fence has lapsed.
			slow := newInstance(t, server.Kit(), src, shape.option)
			paused, resume := src.pauseNextLoad(t)
			finish := background(t, func() { slow.expect(1, 1) })
			redistest.Receive(t, paused)
			src.set(1, 2)
			child.Kill()
			if name != "result tag" { // there the slow load holds the lease
				in.expect(1, 2)
			}
			time.Sleep(5100 * time.Millisecond)
			resume()
			finish()
			in.await(rediskit.SourceRedis, 1, 2)
		})
	}
}

func TestDelayKeepsTheFenceForReplicaLag(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		a.configureWrites(cache.WriteConfig{Delay: 3 * time.Second})
		must(t, a.write(t.Context(), 1, func(context.Context) error { return nil }))
		b.expect(1, 1)
		src.set(1, 2)
		b.await(rediskit.SourceRedis, 1, 2)
	})
}

func TestAMissingTagInvalidates(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in, client := newInstance(t, server.Kit(), newSource(), withTags), server.Client()
	in.expect(1, 1)
	in.src.set(1, 2)
	client.Del(t.Context(), client.Keys(t.Context(), "test:~tag:*").Val()...)
	in.expect(1, 2)
}

func TestBookkeepingIsBoundedAndExpires(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	in := newInstance(t, server.Kit(), src, func(s *spec, _ *cache.Config) { s.Tags = func(int) []string { return []string{"all"} } })
	ids := make([]int, 20_000)
	for i := range ids {
		ids[i] = i
	}
	_, err := in.getMany(t.Context(), ids...)
	must(t, err)
	client := server.Client()
	own := client.Keys(t.Context(), "test:~*").Val()
	for _, key := range own {
		if size := client.MemoryUsage(t.Context(), key).Val(); size > 200 || len(own) > 3 {
			t.Errorf("%s takes %d bytes, as one of %d keys", key, size, len(own))
		}
	}
	client.FlushAll(t.Context())

	for _, shape := range shapes {
		in := newInstance(t, server.Kit(), src, shape.option)
		in.target = shape.target
		in.expect(2, 1)
		in.set(1, 1)
		must(t, in.writeThrough(t.Context(), 3, 1, in.commit(3, 1)))
		_ = in.write(t.Context(), 4, func(context.Context) error { return context.Canceled })
	}
	if keys := redistest.KeysWithoutExpiry(t, client); len(keys) > 0 {
		t.Errorf("keys without expiry: %q", keys)
	}
}

func TestAFenceStaysShortUnderManyFailedWrites(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in := newInstance(t, server.Kit(), newSource())
	for range 200 {
		_ = in.write(context.Background(), 1, func(context.Context) error { return context.DeadlineExceeded })
	}
	if n := server.Client().StrLen(t.Context(), "test:Get:1").Val(); n == 0 || n > 64 {
		t.Errorf("the fence has %d bytes", n)
	}
}

func TestAFenceStaysShortAndStandsUnderACrowdOfWriters(t *testing.T) {
	t.Parallel()
	const writers = 100
	server, src := redistest.Real(t), newSource()
	a, b := newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src)
	// One at a time, so that the last writer has no place of its own in the fence.
	var finish [writers]func()
	for i := range finish {
		entered, commit := make(chan struct{}, 1), make(chan struct{}, 1)
		wait := background(t, func() {
			must(t, a.write(context.Background(), 1, func(context.Context) error {
				entered <- struct{}{}
				<-commit
				src.set(1, 2+i)
				return nil
			}))
		})
		redistest.Receive(t, entered)
		finish[i] = func() { close(commit); wait() }
	}
	if size := server.Client().StrLen(t.Context(), "test:Get:1").Val(); size > 500 {
		t.Errorf("the fence takes %d bytes", size)
	}
	for _, end := range finish[:writers-1] {
		end()
	}
	b.expectFrom(rediskit.SourceInner, 1, writers)
	b.expectFrom(rediskit.SourceInner, 1, writers)
	finish[writers-1]()
	b.await(rediskit.SourceRedis, 1, writers+1)
}

func TestABatchsTagsLastAsLongAsItsEntries(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in := newInstance(t, server.Kit(), newSource(), withPattern, func(s *spec, _ *cache.Config) {
		s.TTL = func(id int, _ *row) time.Duration { return time.Duration(4-id) * 24 * time.Hour }
	})
	_, err := in.getMany(t.Context(), 1, 2, 3)
	must(t, err)
	client := server.Client()
	for _, id := range []string{"1", "2", "3"} {
		redistest.Eventually(t, "the tag of row "+id+" is extended", func() bool {
			entry := client.PExpireTime(t.Context(), "test:Get:"+id).Val()
			return entry > 0 && client.PExpireTime(t.Context(), "test:~match:Get:id:Get:"+id).Val() > entry-time.Minute
		})
	}
}
