package writebehind_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

func (in *instance) replay(queued, superseded int) {
	in.t.Helper()
	done, err := in.Replay(in.t.Context())
	if must(in.t, err); done.Queued != queued || len(done.Superseded) != superseded {
		in.t.Errorf("replayed %+v, want %d queued and %d superseded", done, queued, superseded)
	}
	in.flush()
}

func TestDeadLettersAreListedAndDiscarded(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		values := make([]int, 20)
		for i := range values {
			values[i] = i
		}
		in.kill("put", "a", values...)
		if got := redistest.Events(in.kit, "writebehind.retry"); got != 3*20 {
			t.Errorf("%d retries", got)
		}
		n := 0
		for letter, err := range in.DeadLetters(t.Context()) {
			must(t, err)
			if letter.Method+" "+letter.Key != "put a" || letter.Error != errSink.Error() || time.Since(letter.Time) > time.Hour ||
				string(letter.Args) != `{"key":"a","value":`+strconv.Itoa(n)+`}` {
				t.Errorf("letter %d is %+v", n, letter)
			}
			if n++; n <= 18 {
				must(t, in.Discard(t.Context(), letter))
			}
		}
		in.replay(2, 0)
		in.db.expect(t, "put a=18", "put a=19")
	})
}

func TestReplaySkipsSupersededWrites(t *testing.T) {
	rolledBack := func(in *instance) {
		_ = rediskit.Transaction(in.t.Context(), func(ctx context.Context) error { must(in.t, in.direct(ctx, "a", 2)); return errSink })
	}
	duringARollback := func(other func(*instance)) func(*instance) {
		return func(in *instance) {
			_ = rediskit.Transaction(in.t.Context(), func(ctx context.Context) error {
				must(in.t, in.direct(ctx, "a", 2))
				other(in)
				return errSink
			})
		}
	}
	unknown := func(key string) func(*instance) { return func(in *instance) { in.directUnknown(key, 2) } }
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		for name, tc := range map[string]struct {
			later              func(*instance)
			queued, superseded int
		}{
			"nothing":               {func(*instance) {}, 1, 0},
			"another key":           {func(in *instance) { in.write("put", "b", 2); in.flush() }, 1, 0},
			"an applied write":      {func(in *instance) { in.write("delete", "a", 0); in.flush() }, 0, 1},
			"a queued write":        {func(in *instance) { in.write("put", "a", 2) }, 0, 1},
			"a direct write":        {func(in *instance) { must(t, in.direct(t.Context(), "a", 2)) }, 0, 1},
			"a failed direct one":   {func(in *instance) { in.db.fail("direct a=2"); _ = in.direct(t.Context(), "a", 2) }, 1, 0},
			"a rolled back one":     {rolledBack, 1, 0},
			"direct, in a rollback": {duringARollback(func(in *instance) { must(t, in.direct(t.Context(), "a", 3)) }), 0, 1},
			"queued, in a rollback": {duringARollback(func(in *instance) { in.write("put", "a", 3); in.flush() }), 0, 1},
			"result, in a rollback": {duringARollback(unknown("a")), 0, 1},
			"two rollbacks":         {duringARollback(rolledBack), 1, 0},
			"a key from a result":   {unknown("a"), 0, 1},
			"another result":        {unknown("b"), 1, 0},
			"a second letter":       {func(in *instance) { in.kill("put", "a", 2) }, 2, 0},
			"a write and a letter":  {func(in *instance) { in.write("put", "a", 2); in.flush(); in.kill("put", "a", 3) }, 1, 1},
		} {
			in.kill("put", "a", 1)
			tc.later(in)
			if in.replay(tc.queued, tc.superseded); t.Failed() {
				t.Fatal("after " + name)
			}
		}
	})
}

func TestALetterThatDiesAgainNeverOverwritesALaterOne(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		in.kill("put", "a", 1, 2)
		in.db.fail("put a=1")
		_, err := in.Replay(t.Context())
		must(t, err)
		_ = in.Flush(t.Context()) // the letter may have died before it began
		in.db.fail()
		in.replay(0, 1)
		in.db.expect(t, "put a=2")
	})
}

func TestAWildcardWriteLeavesEarlierLettersInDoubt(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		in.kill("put", "a", 1)
		in.kill("put", "b", 1)
		_, err := writebehind.DirectWildcard(t.Context(), in.Queue, nil, in.directly("a", 2))
		must(t, err)
		in.kill("put", "c", 1)
		in.db.fail("direct c=2")
		_, err = writebehind.DirectWildcard(t.Context(), in.Queue, nil, in.directly("c", 2))
		expectError(t, err, errSink)

		done, err := in.Replay(t.Context())
		if must(t, err); done.Queued != 1 || len(done.Doubtful) != 2 {
			t.Fatalf("replayed %+v", done)
		}
		must(t, in.Discard(t.Context(), done.Doubtful[0]))
		if queued, err := in.Requeue(t.Context(), done.Doubtful[1]); !queued || err != nil {
			t.Errorf("Requeue = %t, %v", queued, err)
		}
		in.flush()
		in.db.expect(t, "direct a=2", "put c=1", "put b=1")
	})
}

func TestNothingSupersedesACount(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		in.kill("count", "a", 1)
		in.write("count", "a", 2)
		in.flush()
		in.replay(1, 0)
		in.db.expect(t, "count a=2", "count a=1")
	})
}

func TestADirectWriteWaitsForItsKey(t *testing.T) {
	each(t, func(t *testing.T, in *instance, server *redistest.Server) {
		other := start(t, server.Kit(), in.db, manual)
		in.write("put", "a", 1)
		must(t, other.direct(t.Context(), "b", 1))
		must(t, other.direct(t.Context(), "a", 2))
		in.write("put", "a", 3)
		must(t, other.try(rediskit.InTransaction(t.Context()), "put", "a", 4))
		in.write("put", "a", 5)
		other.directUnknown("a", 6)
		in.db.expect(t, "direct b=1", "put a=1", "direct a=2", "put a=3", "direct a=4", "put a=5", "direct a=6")
	})
}

func TestASinkMayWriteThroughTheWrapper(t *testing.T) {
	each(t, func(t *testing.T, in *instance, _ *redistest.Server) {
		in.db.setHook(func(ctx context.Context, call string) error {
			if call == "put a=1" {
				return in.direct(ctx, "a", 0)
			}
			return nil
		})
		in.write("put", "a", 1)
		in.flush()
		in.db.expect(t, "direct a=0", "put a=1")
	})
}

func TestADirectWriteGivesUpOnAStuckQueue(t *testing.T) {
	t.Parallel()
	server := redistest.Embedded(t)
	in := start(t, server.Kit(), newTable(), manual)
	in.write("put", "a", 1)
	idle := open(t, server.Kit()) // it has no methods, so it flushes nothing
	idle.SetTiming(time.Second, time.Millisecond, 50*time.Millisecond)
	_, err := writebehind.Direct(t.Context(), idle, []string{"a"}, in.directly("a", 2))
	expectError(t, err, writebehind.ErrStuck)
	in.db.expect(t)
}

func TestATransactionGivesUpSoonerOnAStuckQueue(t *testing.T) {
	t.Parallel()
	server := redistest.Embedded(t)
	in := start(t, server.Kit(), newTable(), manual)
	in.write("put", "a", 1)
	idle := open(t, server.Kit())
	idle.SetTiming(25*time.Millisecond, time.Millisecond, time.Hour)
	ctx, cancel := context.WithTimeout(rediskit.InTransaction(t.Context()), time.Minute)
	defer cancel()
	_, err := writebehind.Direct(ctx, idle, []string{"a"}, in.directly("a", 2))
	if expectError(t, err, writebehind.ErrStuck); !strings.Contains(err.Error(), "this transaction's locks") {
		t.Error(err)
	}
}
