package writebehind_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

func orderSurvivesFailures(t *testing.T, in *instance, _ *redistest.Server) {
	var attempts atomic.Int32
	in.db.setHook(func(context.Context, string) error {
		switch attempts.Add(1) {
		case 1, 2:
			return errSink
		case 3:
			panic("in the sink")
		}
		return nil
	})
	in.write("put", "a", 1, 2)
	in.write("delete", "a", 0)
	in.db.expect(t)
	in.flush()
	in.db.expect(t, "put a=1", "put a=2", "delete a=0")
}

func TestOrderSurvivesFailuresAndAPanic(t *testing.T) { each(t, orderSurvivesFailures) }

func TestCluster(t *testing.T) {
	t.Parallel()
	cfg := manual
	cfg.Durability = writebehind.Disk
	in := start(t, redistest.Cluster(t, "--appendonly", "yes").Kit(), newTable(), cfg)
	orderSurvivesFailures(t, in, nil)
	in.kill("put", "b", 1)
	in.replay(1, 0)
	must(t, in.direct(t.Context(), "b", 2))
}

func TestOnlyRunsOfOneMethodCoalesce(t *testing.T) {
	each(t, func(t *testing.T, in *instance, server *redistest.Server) {
		in.write("save", "a", 1, 2)
		in.write("delete", "a", 0)
		in.write("save", "a", 3, 4, 5)
		in.write("count", "a", 1, 1)
		in.flush()
		in.db.expect(t, "save a=2", "delete a=0", "save a=5", "count a=1", "count a=1")
		redistest.Eventually(t, "only the empty stream is left", func() bool { return len(server.Client().Keys(t.Context(), "*").Val()) == 1 })
	})
}

func TestBulk(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		in.write("upsert", "a", 1, 2)
		in.write("upsert", "b", 3)
		in.write("delete", "b", 0)
		in.write("upsert", "b", 4)
		in.write("logline", "c", 1, 1, 2)
		in.flush()
		in.db.expect(t, "upsert a=2 b=3", "logline c=1 c=1 c=2", "delete b=0", "upsert b=4")
	})
}

func TestOneBadCallDoesNotSinkItsBulk(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		for i, key := range []string{"a", "b", "c"} {
			in.write("upsert", key, i)
		}
		in.db.fail("upsert b=1")
		expectError(t, in.Flush(t.Context()), writebehind.ErrDeadLetters)
		in.db.expect(t, "upsert a=0", "upsert c=2")
	})
}

func TestManyPages(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		var failed atomic.Bool
		in.db.setHook(func(_ context.Context, call string) error {
			if call == "put 0=0" && !failed.Swap(true) {
				return errSink
			}
			return nil
		})
		for i := range 1100 {
			in.write("put", strconv.Itoa(i%3), i)
		}
		in.flush()
		next := [3]int{0, 1, 2}
		for _, call := range in.db.calls() {
			key := call[4] - '0'
			if want := fmt.Sprintf("put %d=%d", key, next[key]); call != want {
				t.Fatalf("got %s, want %s", call, want)
			}
			next[key] += 3
		}
		if len(in.db.calls()) != 1100 {
			t.Errorf("%d calls", len(in.db.calls()))
		}
	})
}

func TestARefusalIsNoAttemptAndHoldsUpNoOtherKey(t *testing.T) {
	t.Parallel()
	cfg := manual
	cfg.Attempts, cfg.Flush = 1, 10*time.Millisecond
	in := start(t, redistest.Real(t).Kit(), newTable(), cfg)
	in.db.setHook(func(_ context.Context, name string) error {
		if name == "put a=1" {
			return call.NewRefusal("the breaker is open")
		}
		return nil
	})
	in.write("put", "a", 1, 2)
	in.write("put", "b", 1)
	redistest.Eventually(t, "a is refused twice", func() bool { return redistest.Events(in.kit, "writebehind.retry") >= 2 })
	in.db.expect(t, "put b=1")
	in.db.fail()
	in.flush()
	in.db.expect(t, "put b=1", "put a=1", "put a=2")
}

func TestAFlushHasATimeoutAndNoContextValues(t *testing.T) {
	t.Parallel()
	type tenant struct{}
	cfg := manual
	cfg.Timeout = 10 * time.Millisecond
	in := start(t, redistest.Embedded(t).Kit(), newTable(), cfg)
	in.db.setHook(func(ctx context.Context, _ string) error {
		if ctx.Value(tenant{}) == nil {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	must(t, in.try(context.WithValue(t.Context(), tenant{}, "acme"), "put", "a", 1))
	expectError(t, in.Flush(t.Context()), writebehind.ErrDeadLetters)
}

func TestAFullQueueRefuses(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		cfg := manual
		cfg.Queue = 3
		in := start(t, server.Kit(), newTable(), cfg)
		in.kill("put", "a", 0) // a dead letter takes a place
		resume := in.stall()
		in.write("put", "b", 1, 2)
		expectError(t, in.try(t.Context(), "put", "b", 3), writebehind.ErrFull)
		resume()
		in.flush()
		in.db.expect(t, "put b=1", "put b=2")
		in.write("put", "b", 4)
	})
}

func TestAnUndurableOrDeadRedisRefuses(t *testing.T) {
	t.Parallel()
	for setting, flags := range map[string]string{
		"appendonly":       "",
		"maxmemory-policy": "--appendonly yes --maxmemory 64mb --maxmemory-policy allkeys-lru",
	} {
		server := redistest.Real(t, strings.Fields(flags)...)
		in := start(t, server.Kit(), newTable(), writebehind.Config{})
		err := in.try(t.Context(), "put", "a", 1)
		if expectError(t, err, writebehind.ErrNotDurable); !strings.Contains(err.Error(), setting) || server.Client().DBSize(t.Context()).Val() != 0 {
			t.Errorf("got %v; want it to name %s, with nothing queued", err, setting)
		}
		in = start(t, server.Kit(), in.db, manual)
		server.Kill()
		expectError(t, in.try(t.Context(), "put", "a", 1), rediskit.ErrUnavailable)
		expectError(t, in.direct(t.Context(), "a", 1), rediskit.ErrUnavailable)
		in.db.expect(t)
	}
}

func TestARedisOutOfMemoryIsStillFlushed(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	in := start(t, server.Kit(), newTable(), manual)
	in.write("put", "a", 1)
	must(t, server.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	expectError(t, in.try(t.Context(), "put", "a", 2), rediskit.ErrUnavailable)
	in.flush()
	in.db.expect(t, "put a=1")
}

func TestWhatJSONWouldChangeIsRefused(t *testing.T) {
	t.Parallel()
	in := start(t, redistest.Embedded(t).Kit(), newTable(), manual)
	set := func(value any) error { return in.methods["put"].Set(t.Context(), "a", args{}, value, nil) }
	for want, value := range map[string]any{"UTF-8": "caf\xe9", "NaN": math.NaN(), "the limit is": strings.Repeat("x", 3<<20)} {
		if err := set(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, set("\ufffd and the text \\ufffd"))
}

func FuzzTextIsCarriedExactlyOrRefused(f *testing.F) {
	for _, seed := range []string{"plain", "\xff", `\ufffd`, "\\\xff", "\ufffd<\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if encoded, err := writebehind.Marshal(text); (err == nil) != utf8.ValidString(text) || err == nil && (json.Unmarshal(encoded, &back) != nil || back != text) {
			t.Errorf("%q gave %q, %v", text, back, err)
		}
	})
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	client := redistest.Real(t).Client()
	trips := redistest.CountTrips(client)
	in := start(t, redistest.Kit(t, client), newTable(), manual)
	in.write("upsert", "a", 0) // to load the scripts
	in.flush()
	before := trips.Load()
	for i := range 500 {
		in.write("upsert", strconv.Itoa(i), i)
	}
	queueing := trips.Load() - before
	in.flush()
	if flushing := trips.Load() - before - queueing; queueing > 550 || flushing > 100 {
		t.Errorf("500 calls took %d round trips to queue and %d to flush in bulk", queueing, flushing)
	}
}

func TestALostReplyQueuesOnce(t *testing.T) {
	t.Parallel()
	proxy := redistest.Real(t).Proxy()
	in := start(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), newTable(), manual)
	in.write("count", "a", 1)
	proxy.LoseReplies(func(request []byte) bool { return strings.Contains(string(request), `"value":2`) })
	expectError(t, in.try(t.Context(), "count", "a", 2), rediskit.ErrUnavailable)
	proxy.LoseReplies(nil)
	in.flush()
	in.db.expect(t, "count a=1", "count a=2")
}

func TestCloseDrains(t *testing.T) {
	each(t, func(t *testing.T, in *instance, server *redistest.Server) {
		in.write("put", "a", 1)
		must(t, in.kit.Close(t.Context()))
		in.db.expect(t, "put a=1")

		in = start(t, server.Kit(), in.db, manual)
		ctx, cancel := context.WithCancel(t.Context())
		in.db.setHook(func(ctx context.Context, _ string) error { cancel(); <-ctx.Done(); return ctx.Err() })
		in.write("put", "a", 2)
		if err := in.kit.Close(ctx); err == nil || !strings.Contains(err.Error(), "1 calls are still queued") {
			t.Errorf("got %v", err)
		}
		in.db.fail()
		start(t, server.Kit(), in.db, manual).flush()
		in.db.expect(t, "put a=1", "put a=2")
	})
}

func TestStoredFormat(t *testing.T) {
	each(t, func(t *testing.T, in *instance, server *redistest.Server) {
		client := server.Client()
		fields := func(stream string) string {
			return fmt.Sprint(client.Do(t.Context(), "xrange", prefix+stream, "-", "+").Val().([]any)[0].([]any)[1])
		}
		const want = `[v 1 key a method put args {"key":"a","value":7} value 7 replay `
		in.write("put", "a", 7)
		if got := fields("calls"); got != want+"]" || !client.HExists(t.Context(), prefix+"latest", "a").Val() {
			t.Errorf("the call is %s", got)
		}
		in.db.fail("put a=7")
		expectError(t, in.Flush(t.Context()), writebehind.ErrDeadLetters)
		if got := fields("dead"); got != want+" error the sink says no]" || !client.HExists(t.Context(), prefix+"replayable", "a").Val() {
			t.Errorf("the letter is %s", got)
		}
	})
}

func TestCallsOfOtherBuilds(t *testing.T) {
	each(t, func(t *testing.T, in *instance, server *redistest.Server) {
		add := func(version, key, method, args string) {
			values := []string{"v", version, "key", key, "method", method, "args", args, "value", "", "replay", ""}
			must(t, server.Client().XAdd(t.Context(), &redis.XAddArgs{Stream: prefix + "calls", Values: values}).Err())
		}
		add("1", "older", "put", `{"key":"older"}`)
		add("1", "renamed", "put", `{"id":"renamed","value":1}`)
		add("1", "junk", "put", `{"key":`)
		add("2", "format", "put", `{}`)
		add("1", "method", "patch", `{}`)
		in.write("put", "method", 1)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go in.Flush(ctx)
		redistest.Eventually(t, "the unreadable calls are dead, and the unknown ones wait", func() bool {
			status, _ := in.Status(t.Context())
			return status.Dead == 2 && status.Queued == 3
		})
		in.db.expect(t, "put older=0")
		server.Client().Del(t.Context(), prefix+"calls")
	})
}

func TestBadConfigs(t *testing.T) {
	t.Parallel()
	in := start(t, redistest.Embedded(t).Kit(), newTable(), manual)
	for want, cfg := range map[string]writebehind.Config{
		"Flush": {Flush: 1}, "Queue": {Queue: -1}, "Attempts": {Attempts: -1}, "Timeout": {Timeout: -1},
		"Workers": {Workers: 1000}, "durability": {Durability: 9},
	} {
		_, err := writebehind.NewMethod(in.Queue, "put", cfg, writebehind.Handler[args]{Apply: in.db.apply("put")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARingIsRefused(t *testing.T) {
	t.Parallel()
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": redistest.Embedded(t).Addr}})
	t.Cleanup(func() { _ = ring.Close() })
	if _, err := writebehind.Open(redistest.Kit(t, ring), "rows"); err == nil || !strings.Contains(err.Error(), "Ring") {
		t.Errorf("got %v", err)
	}
}
