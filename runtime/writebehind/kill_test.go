package writebehind_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

const keysPerWriter = 16

// logTo registers a method whose sink appends each value to a list in another Redis.
func logTo(t *testing.T, kit *rediskit.Kit, sink *redis.Client) (*writebehind.Queue, *writebehind.Method[args]) {
	q := open(t, kit)
	q.SetTiming(time.Second, time.Millisecond, 20*time.Second)
	m, err := writebehind.NewMethod(q, "put", writebehind.Config{Flush: 10 * time.Millisecond, Queue: 1 << 20}, writebehind.Handler[args]{
		Kind:  writebehind.Sets,
		Apply: func(ctx context.Context, a args) error { return sink.RPush(ctx, a.Key, a.Value).Err() },
	})
	must(t, err)
	m.Start()
	return q, m
}

// TestChildWritesAndFlushes writes rising values to its own keys, and prints each that is acknowledged.
func TestChildWritesAndFlushes(t *testing.T) {
	words := strings.Fields(redistest.ChildArg(t))
	_, m := logTo(t, redistest.Kit(t, redistest.Dial(t, words[0])), redistest.Dial(t, words[1]))
	first, _ := strconv.Atoi(words[3])
	for i := range keysPerWriter {
		go func() {
			key := fmt.Sprint(words[2], "/", i)
			for value := first; m.Set(t.Context(), key, args{key, value}, value, nil) == nil; value++ {
				fmt.Println(key, value)
				time.Sleep(5 * time.Millisecond)
			}
		}()
	}
	select {}
}

func TestKillsLoseNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	writes := int64(5000)
	if redistest.Long() {
		writes = 100_000
	}
	server, sink := redistest.Real(t, "--appendonly", "yes"), redistest.Real(t)
	acknowledged := make([]map[string][]int, 3)
	var total, kills atomic.Int64
	var writers sync.WaitGroup
	for w := range acknowledged {
		acknowledged[w] = map[string][]int{}
		writers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(w)))
			for life := 0; total.Load() < writes; life++ {
				child := redistest.Spawn(t, "TestChildWritesAndFlushes", fmt.Sprint(server.Addr, " ", sink.Addr, " ", w, " ", life<<20))
				left := 1 + random.IntN(1000)
				for line := range child.Lines {
					key, text, _ := strings.Cut(line, " ")
					value, _ := strconv.Atoi(text)
					acknowledged[w][key] = append(acknowledged[w][key], value)
					if total.Add(1); left == 0 {
						child.Kill()
						kills.Add(1)
					}
					left--
				}
			}
		})
	}
	writers.Wait()
	byChildren := applied(t, sink.Client())

	// Redis itself is killed too, with the rest still queued.
	server.Kill()
	must(t, server.Start())
	db := redistest.Dial(t, sink.Addr)
	q, _ := logTo(t, server.Kit(), db)
	must(t, q.Flush(t.Context()))

	repeats := 0
	for _, keys := range acknowledged {
		for key, values := range keys {
			var log []int
			must(t, db.LRange(t.Context(), key, 0, -1).ScanSlice(&log))
			repeats += checkLog(t, key, log, values)
		}
	}
	t.Logf("%d acknowledged writes, %d kills, %d calls applied by the killed, %d applied twice", total.Load(), kills.Load(), byChildren, repeats)
}

func applied(t *testing.T, db redis.UniversalClient) (total int64) {
	for _, key := range db.Keys(t.Context(), "*").Val() {
		total += db.LLen(t.Context(), key).Val()
	}
	return total
}

// checkLog wants every acknowledged value, and never a step back, so that the key ends at its last.
func checkLog(t *testing.T, key string, log, acknowledged []int) (repeats int) {
	for i, value := range log {
		switch {
		case i > 0 && value < log[i-1]:
			t.Errorf("%s went back from %d to %d", key, log[i-1], value)
		case i > 0 && value == log[i-1]:
			repeats++
		case len(acknowledged) > 0 && value == acknowledged[0]:
			acknowledged = acknowledged[1:]
		}
	}
	if len(acknowledged) > 0 {
		t.Errorf("%s lost %d", key, acknowledged[0])
	}
	return repeats
}

func TestAFlusherThatIsCutOffStopsBeforeAnotherStarts(t *testing.T) {
	t.Parallel()
	server, db := redistest.Real(t), newTable()
	proxy := server.Proxy()
	kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr), rediskit.WithTimeout(time.Second))
	q := open(t, kit)
	q.SetTiming(2*time.Second, time.Millisecond, time.Second)
	var calls, running atomic.Int32
	cut := make(chan struct{})
	db.setHook(func(ctx context.Context, _ string) error {
		defer running.Add(-1)
		if running.Add(1) > 1 {
			t.Error("two instances apply one key's calls at once")
		}
		if calls.Add(1) == 1 {
			proxy.Refuse(true)
			close(cut)
			<-ctx.Done()
		}
		return ctx.Err()
	})
	second := start(t, server.Kit(), db, manual)
	second.write("put", "a", 1, 2)
	cfg := manual
	cfg.Flush = time.Millisecond
	startOn(t, kit, q, db, cfg)
	<-cut
	second.flush()
	db.expect(t, "put a=1", "put a=2")
}

func TestASlowCallKeepsItsLease(t *testing.T) {
	t.Parallel()
	server, db := redistest.Real(t), newTable()
	db.setHook(func(context.Context, string) error { time.Sleep(3 * time.Second); return nil })
	cfg := manual
	cfg.Flush = 10 * time.Millisecond
	var in *instance
	for range 2 {
		kit := server.Kit()
		q := open(t, kit)
		q.SetTiming(2*time.Second, time.Millisecond, time.Minute)
		in = startOn(t, kit, q, db, cfg)
	}
	in.write("count", "a", 1)
	in.flush()
	db.expect(t, "count a=1")
}
