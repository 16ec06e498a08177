package cache_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// crowd starts n callers on each instance, and returns a function that waits for them.
func crowd(t *testing.T, n int, call func(*instance), instances ...*instance) (wait func()) {
	var callers sync.WaitGroup
	for _, in := range instances {
		for range n {
			callers.Go(func() { call(in) })
		}
	}
	return background(t, callers.Wait)
}

func readRowOne(in *instance) { in.expect(1, 1) }

func TestOneLoadPerColdKeyAcrossTheFleet(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.Each(t, func(t *testing.T, server *redistest.Server) {
				src := newSource()
				// Longer than a lease that is not renewed.
				src.onLoad(func(context.Context) error { time.Sleep(3500 * time.Millisecond); return nil })
				var fleet []*instance
				for range 4 {
					fleet = append(fleet, newInstance(t, server.Kit(), src, shape.option))
				}
				crowd(t, 50, readRowOne, fleet...)()
				expectLoads(t, src, 1)
			})
		})
	}
}

func TestACancelledLoaderFailsNobodyElse(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		paused, _ := src.pauseNextLoad(t)
		ctx, cancel := context.WithCancel(t.Context())
		first := background(t, func() {
			if _, err := a.get(ctx, 1); !errors.Is(err, context.Canceled) {
				t.Errorf("the loader: %v", err)
			}
		})
		redistest.Receive(t, paused)
		others := crowd(t, 25, readRowOne, a, b)
		time.Sleep(50 * time.Millisecond)
		cancel()
		first()
		others()
		expectLoads(t, src, 2)
	})
}

// overdue is a context whose deadline has passed, and whose timer has yet to fire.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Now(), true }

func TestALoaderWhoseSocketMeetsItsDeadlineFirstFailsNobodyElse(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, _ *instance) {
		var others func()
		_, _ = a.Get(overdue{t.Context()}, 1, func(context.Context, int) (*row, error) {
			others = crowd(t, 5, readRowOne, a)
			time.Sleep(50 * time.Millisecond)
			return nil, errors.New("i/o timeout")
		})
		others()
		expectLoads(t, src, 1)
	})
}

func TestAPanickingLoaderFailsNobodyElse(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		var others func()
		defer func() {
			if recover() != "boom" {
				t.Error("the panic did not reach the loader's caller")
			}
			others()
			expectLoads(t, src, 1)
		}()
		_, _ = a.Get(t.Context(), 1, func(context.Context, int) (*row, error) {
			others = crowd(t, 25, readRowOne, a, b)
			time.Sleep(50 * time.Millisecond)
			panic("boom")
		})
	})
}

func TestWaitersLeaveWithTheirContexts(t *testing.T) {
	t.Parallel()
	eachShape(t, func(t *testing.T, src *source, a, b *instance) {
		paused, resume := src.pauseNextLoad(t)
		first := background(t, func() { a.expect(1, 1) })
		redistest.Receive(t, paused)
		crowd(t, 5, func(in *instance) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			defer cancel()
			if _, err := in.get(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a waiter: %v", err)
			}
		}, a, b)()
		resume()
		first()
		expectLoads(t, src, 1)
	})
}

func TestChildLoadsAndHangs(t *testing.T) {
	in := newInstance(t, redistest.Kit(t, redistest.Dial(t, redistest.ChildArg(t))), newSource())
	in.src.onLoad(func(context.Context) error {
		fmt.Println("loading")
		time.Sleep(time.Minute)
		return nil
	})
	in.expect(1, 1)
}

func TestAKilledLoaderStrandsNobody(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	child := redistest.Spawn(t, "TestChildLoadsAndHangs", server.Addr)
	child.Await("loading")
	wait := crowd(t, 20, readRowOne, newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src))
	time.Sleep(100 * time.Millisecond)
	expectLoads(t, src, 0)
	child.Kill()
	wait()
	expectLoads(t, src, 1)
}

func TestWaitersShareAFailureAndAResultThatIsNotStored(t *testing.T) {
	t.Parallel()
	for _, failure := range []error{nil, errSource} {
		server, src := redistest.Real(t), newSource()
		never := func(s *spec, _ *cache.Config) { s.If = func(int, *row) bool { return false } }
		src.onLoad(func(context.Context) error { time.Sleep(300 * time.Millisecond); return failure })
		crowd(t, 50, func(in *instance) {
			if _, err := in.get(t.Context(), 1); !errors.Is(err, failure) {
				t.Errorf("got %v; want %v", err, failure)
			}
		}, newInstance(t, server.Kit(), src, never), newInstance(t, server.Kit(), src, never))()
		if n := src.loads.Load(); n > 10 {
			t.Errorf("100 callers made %d loads", n)
		}
	}
}

func TestAFencedOrUnreachableKeyIsLoadedByTurns(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, in *instance) {
		paused, resume := in.src.pauseNextLoad(t)
		first := background(t, func() { in.expect(1, 1) })
		redistest.Receive(t, paused)
		in.src.set(1, 2)
		later := crowd(t, 30, func(in *instance) { in.expect(1, 2) }, in)
		time.Sleep(time.Second)
		expectLoads(t, in.src, 1)
		resume()
		first()
		later()
		expectLoads(t, in.src, 2)
	}
	t.Run("fenced", func(t *testing.T) {
		t.Parallel()
		in := newInstance(t, redistest.Real(t).Kit(), newSource())
		must(t, in.write(t.Context(), 1, func(context.Context) error { check(t, in); return nil }))
	})
	t.Run("down", func(t *testing.T) {
		t.Parallel()
		server := redistest.Real(t)
		server.Kill()
		in := newInstance(t, server.Kit(rediskit.WithTimeout(100*time.Millisecond)), newSource())
		redistest.Eventually(t, "Redis is down", func() bool { return redistest.Events(in.kit, "redis.down") > 0 })
		check(t, in)
	})
}

func TestCallersOwnTheirValues(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	src.onLoad(func(context.Context) error { time.Sleep(50 * time.Millisecond); return nil })
	crowd(t, 20, func(in *instance) {
		for range 3 {
			r, _ := in.get(t.Context(), 1)
			rows, _ := in.getMany(t.Context(), 1, 2)
			for _, r := range []*row{r, rows[1], rows[2]} {
				if r.Version != 1 || r.Notes[0] != "original" {
					t.Errorf("got another caller's change: %v", r)
				}
				r.Version, r.Notes[0] = 99, "changed"
			}
		}
	}, newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src, withLocal))()
}

func TestABatchLoadsOnlyWhatIsMissing(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, server *redistest.Server) {
		in := newInstance(t, server.Kit(), newSource())
		in.expect(2, 1)
		var asked [][]int
		batch := cache.Batch[int, *row, int, *row]{Key: cache.Same[int], Wrap: cache.Same[*row], Unwrap: cache.Same[*row]}
		for range 2 {
			rows, err := cache.GetMany(t.Context(), in.Method, batch, []int{3, 9, 2, 3, 1}, func(ctx context.Context, ids []int) (map[int]*row, error) {
				asked = append(asked, slices.Clone(ids))
				return in.src.getMany(ctx, ids)
			})
			if err != nil || len(rows) != 3 || rows[3].ID != 3 {
				t.Errorf("got %v, %v", rows, err)
			}
		}
		if fmt.Sprint(asked) != "[[3 9 1]]" {
			t.Errorf("asked for %v", asked)
		}
		in.expectFrom(rediskit.SourceRedis, 3, 1)
		if _, err := in.get(t.Context(), 9); !errors.Is(err, errNotFound) {
			t.Errorf("a key that the batch left out: %v", err)
		}
		expectLoads(t, in.src, 2)
	}
	redistest.Each(t, check)
	t.Run("cluster", func(t *testing.T) { t.Parallel(); check(t, redistest.Cluster(t)) })
}

func TestABatchsErrorSaysNothingAboutItsKeys(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Real(t).Kit(), newSource())
	var single func()
	in.src.onLoad(func(context.Context) error {
		in.src.onLoad(nil)
		single = background(t, func() { in.expect(1, 1) })
		time.Sleep(50 * time.Millisecond)
		return errNotFound
	})
	if _, err := in.getMany(t.Context(), 1, 9); !errors.Is(err, errNotFound) {
		t.Error(err)
	}
	single()
}

func TestOverlappingBatchesLoadEachKeyOnce(t *testing.T) {
	t.Parallel()
	server, src := redistest.Real(t), newSource()
	var loaded [40]atomic.Int32
	var next atomic.Int32
	batch := cache.Batch[int, *row, int, *row]{Key: cache.Same[int], Wrap: cache.Same[*row], Unwrap: cache.Same[*row]}
	crowd(t, 10, func(in *instance) {
		n := int(next.Add(1))
		ids := []int{n + 10, n + 5, n, n + 1}
		rows, err := cache.GetMany(t.Context(), in.Method, batch, ids, func(_ context.Context, ids []int) (map[int]*row, error) {
			time.Sleep(20 * time.Millisecond)
			rows := map[int]*row{}
			for _, id := range ids {
				if rows[id] = (&row{ID: id}); loaded[id].Add(1) > 1 {
					t.Errorf("row %d was loaded twice", id)
				}
			}
			return rows, nil
		})
		if err != nil || len(rows) != 4 {
			t.Errorf("got %v, %v", rows, err)
		}
	}, newInstance(t, server.Kit(), src), newInstance(t, server.Kit(), src))()
}
