package writebehind_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/bloom"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

var (
	errNoRow = errors.New("no such row")
	rowKeys  = cache.Keys[string]{Name: "rows", Key: key.String[string]}
)

// repo puts a cache and a queue round a table, as generated code does. The value 0 stands for not-found.
type repo struct {
	db     *table
	queue  *writebehind.Queue
	cache  *cache.Method[string, int]
	writer *cache.Writer
	view   *writebehind.View[string, int]
	save   *writebehind.Method[args]
}

func newRepo(t *testing.T, kit *rediskit.Kit, db *table, cfg writebehind.Config) *repo {
	r := &repo{db: db, queue: open(t, kit)}
	var err error
	spec := cache.Spec[string, int]{Keys: rowKeys, Codec: codec.Int(), NotFound: []cache.NotFound{cache.Sentinel(errNoRow)}}
	r.cache, err = cache.New(kit, spec, cache.DefaultConfig())
	must(t, err)
	r.writer, err = cache.NewWriter(kit, "save", cache.WriteConfig{})
	must(t, err)
	r.save, err = writebehind.NewMethod(r.queue, "save", cfg, writebehind.Handler[args]{
		Kind: writebehind.Replaces, Apply: db.apply("save"), Writer: r.writer,
		Targets: func(t *cache.Targets, a args) { rowKeys.Evict(t, a.Key) },
	})
	must(t, err)
	r.view = writebehind.NewView(r.queue, r.cache)
	r.save.Start()
	return r
}

func (r *repo) load(_ context.Context, k string) (int, error) {
	r.db.mu.Lock()
	value := r.db.rows[k]
	r.db.mu.Unlock()
	if time.Sleep(rand.N(time.Millisecond)); value == 0 {
		return 0, errNoRow
	}
	return value, nil
}

func (r *repo) get(ctx context.Context, k string) (int, error) {
	value, err := r.cache.Get(ctx, k, func(ctx context.Context, k string) (int, error) { return r.view.Get(ctx, k, r.load) })
	if errors.Is(err, errNoRow) {
		return 0, nil
	}
	return value, err
}

func (r *repo) set(ctx context.Context, a args) error {
	_, err := cache.Write(ctx, r.writer, func(t *cache.Targets, _ *int) {
		if a.Value == 0 {
			r.cache.StoreMissing(t, a.Key)
		} else {
			r.cache.Store(t, a.Key, a.Value)
		}
	}, func(ctx context.Context) (int, error) {
		if a.Value == 0 {
			return 0, r.save.Add(ctx, a.Key, a, nil)
		}
		return 0, r.save.Set(ctx, a.Key, a, a.Value, nil)
	})
	return err
}

func (r *repo) setDirectly(ctx context.Context, a args) error {
	_, err := writebehind.Direct(ctx, r.queue, []string{a.Key}, func(ctx context.Context) (int, error) {
		return cache.Write(ctx, r.writer, func(t *cache.Targets, _ *int) { rowKeys.Evict(t, a.Key) },
			func(ctx context.Context) (int, error) { return 0, r.db.apply("direct")(ctx, a) })
	})
	return err
}

func (r *repo) expect(t *testing.T, k string, want int) {
	t.Helper()
	if got, err := r.get(t.Context(), k); err != nil || got != want {
		t.Errorf("get(%s) = %d, %v; want %d", k, got, err, want)
	}
}

func TestAQueuedValueOutlivesItsEntry(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		db := newTable()
		db.rows["a"], db.rows["b"] = 1, 1
		writer, reader := newRepo(t, server.Kit(), db, manual), newRepo(t, server.Kit(), db, manual)
		must(t, writer.set(t.Context(), args{"a", 2}))
		must(t, writer.set(t.Context(), args{"b", 0}))
		must(t, server.Client().Del(t.Context(), "test:a", "test:b").Err())
		reader.expect(t, "a", 2)
		reader.expect(t, "b", 0)
		if lasting := redistest.KeysWithoutExpiry(t, server.Client()); len(lasting) != 2 {
			t.Errorf("want the stream and its index to last, got %q", lasting)
		}
		db.expect(t)
	})
}

func TestAReadThatCannotSeeTheQueueIsNotCached(t *testing.T) {
	t.Parallel()
	server, db := redistest.Real(t), newTable()
	db.rows["a"] = 1
	r, client := newRepo(t, server.Kit(), db, manual), server.Client()
	must(t, r.set(t.Context(), args{"a", 2}))
	must(t, r.cache.Evict(t.Context(), "a"))
	must(t, client.Do(t.Context(), "acl", "setuser", "default", "-hmget").Err())
	r.expect(t, "a", 1)
	must(t, client.Do(t.Context(), "acl", "setuser", "default", "+hmget").Err())
	r.expect(t, "a", 2)
}

func TestARebuildIncludesQueuedAndDeadKeys(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		in.kill("put", "dead", 1)
		defer in.stall()()
		in.write("put", "queued", 1)
		f, err := bloom.New(in.kit, "rows", bloom.Config{N: 100, FP: 1e-6}, rowKeys.Key)
		must(t, err)
		f.Include(in.Keys)
		must(t, f.Rebuild(t.Context(), func(func(string, error) bool) {}))
		if f.Absent(t.Context(), "dead") || f.Absent(t.Context(), "queued") || !f.Absent(t.Context(), "other") {
			t.Error("want only the key that was never written absent")
		}
	})
}

func TestNoReadShowsACallThatADirectWriteOverwrote(t *testing.T) {
	t.Parallel()
	server, db := redistest.Real(t), newTable()
	r, q := newRepo(t, server.Kit(), db, manual), open(t, server.Kit())
	applied := make(chan bool)
	slow, err := writebehind.NewMethod(q, "slow", writebehind.Config{Flush: time.Millisecond, Durability: writebehind.Memory}, writebehind.Handler[args]{
		Kind: writebehind.Sets,
		Apply: func(ctx context.Context, a args) error {
			defer time.Sleep(200 * time.Millisecond)
			defer close(applied)
			return db.apply("slow")(ctx, a)
		},
	})
	must(t, err)
	slow.Start()
	db.setHook(func(ctx context.Context, call string) error {
		if call == "direct a=2" {
			must(t, slow.Set(ctx, "a", args{"a", 1}, 1, nil))
			<-applied
		}
		return nil
	})
	must(t, r.setDirectly(t.Context(), args{"a", 2}))
	r.expect(t, "a", 2)
}

// register is one row: a write's input is its value, and a read's is -1.
var register = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, output any) (bool, any) {
		if input == -1 {
			return output == state, state
		}
		return true, input
	},
}

// Three instances read, evict, write behind and write directly, over a sink that is slow and often fails.
func TestHistoriesAreLinearizable(t *testing.T) {
	t.Parallel()
	server, db := redistest.Real(t), newTable()
	db.setHook(func(_ context.Context, call string) error {
		if time.Sleep(rand.N(time.Millisecond)); call[0] == 's' && rand.N(4) == 0 {
			return errSink
		}
		return nil
	})
	cfg := writebehind.Config{Flush: 5 * time.Millisecond, Durability: writebehind.Memory, Attempts: 1000}
	var mu sync.Mutex
	var clients sync.WaitGroup
	histories, start := map[string][]porcupine.Operation{}, time.Now()
	step := func(r *repo, random *rand.Rand, unique int) (err error) {
		k, op := fmt.Sprint(random.IntN(2)), porcupine.Operation{Input: unique, Call: int64(time.Since(start))}
		switch n := random.IntN(20); {
		case n < 11:
			op.Input = -1
			op.Output, err = r.get(t.Context(), k)
		case n < 13:
			return r.cache.Evict(t.Context(), k)
		case n < 19:
			if n == 18 {
				op.Input = 0
			}
			err = r.set(t.Context(), args{k, op.Input.(int)})
		default:
			err = r.setDirectly(t.Context(), args{k, unique})
		}
		op.Return = int64(time.Since(start))
		mu.Lock()
		defer mu.Unlock()
		histories[k] = append(histories[k], op)
		return err
	}
	var r *repo
	for client := range 6 {
		if client%2 == 0 {
			r = newRepo(t, server.Kit(), db, cfg)
		}
		r, random := r, rand.New(rand.NewPCG(2, uint64(client)))
		clients.Go(func() {
			for i := range 500 {
				if err := step(r, random, 1+1000*client+i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	must(t, r.queue.Flush(t.Context()))
	for k, history := range histories {
		now := int64(time.Since(start))
		r.expect(t, k, db.rows[k])
		if !porcupine.CheckOperations(register, append(history, porcupine.Operation{Input: -1, Output: db.rows[k], Call: now, Return: now + 1})) {
			t.Errorf("the history of %s is not linearizable", k)
		}
	}
}

func TestAQueuedValueIsTracedToRedis(t *testing.T) {
	t.Parallel()
	r := newRepo(t, redistest.Embedded(t).Kit(), newTable(), manual)
	must(t, r.set(t.Context(), args{"queued", 2}))
	must(t, r.cache.Evict(t.Context(), "queued"))
	ctx, trace := rediskit.Trace(t.Context())
	if _, err := r.get(ctx, "queued"); err != nil || trace.Source() != rediskit.SourceRedis {
		t.Errorf("a queued value: from %v, %v", trace.Source(), err)
	}
	if _, err := r.get(ctx, "other"); err != nil || trace.Source() != rediskit.SourceInner {
		t.Errorf("a loaded value: from %v, %v", trace.Source(), err)
	}
}
