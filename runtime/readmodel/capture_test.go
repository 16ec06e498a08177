package readmodel_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// churn makes random changes, among them new keys and versions that go back.
func churn(db *database, random *rand.Rand, changes int, ids int64) {
	for range changes {
		id, rows := random.Int64N(ids), db.table()
		o := order{ID: id, UserID: random.Int64N(users), Note: rows[id].Note, Version: random.Int64N(3)}
		switch other := random.Int64N(ids); random.IntN(5) {
		case 0:
			db.delete(id)
			continue
		case 1:
			o.Note = new(strings.Repeat("n", random.IntN(9)))
		case 2:
			if _, taken := rows[other]; !taken {
				o.ID = other
			}
		}
		db.move(id, o)
	}
}

func TestCaptureFollowsTheLogAcrossLeaders(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, server *redistest.Server) {
		db, random := newDatabase(50), rand.New(rand.NewPCG(3, 4))
		reader := open(server.Kit())
		check(t, reader.Apply(t.Context(), order{ID: 59})) // not in the table
		stop := capture(t, open(server.Kit()).Store, db)
		check(t, reader.WaitReady(t.Context()))
		for range 4 {
			next := capture(t, open(server.Kit()).Store, db)
			churn(db, random, 100, 60)
			check(t, stop())
			stop = next
		}
		db.await(t, reader.Store, 60)
		// On a Cluster a leader that stops inside a change of key can cost a rebuild.
		if n := db.snapshotCount(); n != 1 && server.Nodes == nil {
			t.Errorf("took %d snapshots", n)
		}
	})
}

func TestAReplayNeverGoesBack(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		db, s := newDatabase(0), openUnversioned(server.Kit())
		db.put(order{ID: 1})
		db.uncommitted = 1
		stop := capture(t, s, db)
		db.await(t, s, 2)
		db.put(order{ID: 1, UserID: 1})
		db.put(order{ID: 2})
		db.delete(2)
		db.put(order{ID: 1, UserID: 2})
		db.await(t, s, 4)
		check(t, stop())

		// The next leader gets the first half of the transaction again, and something new to show that it has.
		want, cut := db.table(), newDatabase(0)
		want[3], cut.log = order{ID: 3}, db.log[:3]
		capture(t, s, scripted{cut, func(ctx context.Context, log readmodel.Log) error {
			_, _ = log.Insert(db.log[1].row), log.Insert(db.log[2].row)
			if log.Reordered("elsewhere") == nil && log.Saved() != "elsewhere" {
				t.Error("Reordered returned before its checkpoint was stored")
			}
			_ = log.Insert(values(want[3]))
			<-ctx.Done()
			return ctx.Err()
		}})
		redistest.Eventually(t, "only the new row is added", func() bool { return holds(s, want, 4) })
		if ids := server.Client().HKeys(t.Context(), prefix+"ledger").Val(); strings.Contains(strings.Join(ids, " "), "2") {
			t.Errorf("a model without versions kept a tombstone: %v", ids)
		}
	})
}

// scripted is a database with another stream.
type scripted struct {
	*database
	stream func(context.Context, readmodel.Log) error
}

func (s scripted) Stream(ctx context.Context, _ readmodel.Table, _ string, log readmodel.Log) error {
	return s.stream(ctx, log)
}

func TestCaptureAndDualWriteTogether(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, db, m := t.Context(), newDatabase(0), open(server.Kit())
		note := new("large")
		db.put(order{ID: 2, Note: note, Version: 1})
		capture(t, m.Store, db)
		check(t, m.WaitReady(ctx), m.Apply(ctx, order{ID: 1, UserID: 3, Version: 3}), m.Delete(ctx, 2, 2))
		db.put(order{ID: 1, UserID: 2, Version: 2})
		db.put(order{ID: 2, Note: note, Version: 2})
		db.put(order{ID: 3})
		redistest.Eventually(t, "the log's older rows are passed over", func() bool {
			return holds(m.Store, map[int64]order{1: {ID: 1, UserID: 3, Version: 3}, 3: {ID: 3}}, 5)
		})
		db.put(order{ID: 1, UserID: 3, Version: 3})
		db.put(order{ID: 1, UserID: 4, Version: 3}) // someone forgot the version
		db.delete(2)
		db.put(order{ID: 2, Version: 1}) // the key is used again
		db.await(t, m.Store, 5)
		check(t, m.Apply(ctx, order{ID: 1, UserID: 3, Version: 3}))
		if !holds(m.Store, db.table(), 5) || db.snapshotCount() != 1 {
			t.Errorf("a late dual write undid the log, or there were %d snapshots", db.snapshotCount())
		}
	})
}

func TestWhatRedisLosesIsRebuilt(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	for name, lose := range map[string]func(redis.UniversalClient) error{
		"everything": func(c redis.UniversalClient) error { return c.FlushAll(ctx).Err() },
		"a row":      func(c redis.UniversalClient) error { return c.Del(ctx, prefix+"row:3").Err() },
		"the index":  func(c redis.UniversalClient) error { return c.Del(ctx, prefix+"index").Err() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.Each(t, func(t *testing.T, server *redistest.Server) {
				db, m := newDatabase(20), open(server.Kit())
				capture(t, m.Store, db)
				check(t, m.WaitReady(t.Context()), lose(server.Client()))
				db.await(t, m.Store, 20)
			})
		})
	}
	t.Run("one master, while no feed runs", func(t *testing.T) {
		t.Parallel()
		server := redistest.Cluster(t)
		db, m := newDatabase(200), open(server.Kit())
		stop := capture(t, m.Store, db)
		check(t, m.WaitReady(t.Context()), stop(), redistest.Dial(t, server.Nodes[2].Addr).FlushAll(ctx).Err())
		capture(t, m.Store, db)
		db.await(t, m.Store, 200)
	})
}

func TestANewIndexIsBuilt(t *testing.T) {
	t.Parallel()
	ctx, kit, db := t.Context(), redistest.Embedded(t).Kit(), newDatabase(20)
	before := schema()
	before.Indexes = nil
	old, m := must(readmodel.New(kit, "orders", quick, before)), open(kit)
	stop := capture(t, old, db)
	check(t, old.WaitReady(ctx), stop())
	if must(m.Status(ctx)).Ready {
		t.Error("the model is ready for a build with more indexes")
	}
	capture(t, m.Store, db)
	db.await(t, m.Store, 20)
}

func TestAReplacedLeaderCannotWrite(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, db := t.Context(), newDatabase(1)
		// It will not look at its lease again, like a process that was paused.
		paused := must(readmodel.New(server.Kit(), "orders", readmodel.Config{Takeover: time.Hour}, schema()))
		resume, refused := make(chan struct{}), make(chan error, 9)
		capture(t, paused, scripted{db, func(ctx context.Context, log readmodel.Log) error {
			<-resume
			_, _ = log.Insert(values(order{ID: 7})), log.Commit("stale", time.Now())
			<-ctx.Done()
			refused <- context.Cause(ctx)
			return ctx.Err()
		}})
		check(t, paused.WaitReady(ctx), server.Client().Del(ctx, prefix+"leader").Err())
		m := open(server.Kit())
		capture(t, m.Store, db)
		db.put(order{ID: 2})
		db.await(t, m.Store, 9)
		close(resume)
		if err := redistest.Receive(t, refused); !holds(m.Store, db.table(), 9) {
			t.Errorf("the old leader wrote, and ended with %v", err)
		}
	})
}

func TestARowThatDoesNotFitStopsTheFeedUntilItIsMended(t *testing.T) {
	t.Parallel()
	ctx, db, m := t.Context(), newDatabase(2), open(redistest.Embedded(t).Kit())
	bad := values(order{ID: 5})
	bad[1].Null = true
	err := m.Capture(ctx, readmodel.Capture[order]{Source: misfit{db, bad}})
	if !errors.Is(err, readmodel.ErrStopped) || !strings.Contains(err.Error(), "row 5: column user_id is NULL") {
		t.Fatalf("got %v", err)
	}
	if status := must(m.Status(ctx)); status.Running || status.Ready || !strings.Contains(status.Problem, "user_id") {
		t.Errorf("the status is %+v", status)
	}
	capture(t, m.Store, db)
	check(t, m.WaitReady(ctx))
	db.mu.Lock()
	db.log = append(db.log, entry{row: bad}) // in the log only
	db.mu.Unlock()
	db.put(order{ID: 5})
	db.await(t, m.Store, 6)
	redistest.Eventually(t, "the problem is cleared", func() bool { return must(m.Status(ctx)).Problem == "" })
}

type misfit struct {
	*database
	row []readmodel.Value
}

func (m misfit) Snapshot(_ context.Context, _ readmodel.Table, log readmodel.Log) (string, error) {
	return "", log.Insert(m.row)
}

func TestEvictionsSeeOldAndNewRowsAndHoldBackTheCheckpoint(t *testing.T) {
	t.Parallel()
	db, m := newDatabase(1), open(redistest.Embedded(t).Kit())
	var failing atomic.Bool
	var failures atomic.Int64
	var evicted sync.Map // counts by user
	evictions := func(user int64) *atomic.Int64 {
		count, _ := evicted.LoadOrStore(user, new(atomic.Int64))
		return count.(*atomic.Int64)
	}
	start(t, func(ctx context.Context) error {
		return m.Capture(ctx, readmodel.Capture[order]{Source: db, Evict: func(_ context.Context, o order) error {
			if o.UserID > 0 && failing.Load() {
				failures.Add(1)
				return errors.New("not now")
			}
			evictions(o.UserID).Add(1)
			return nil
		}})
	})
	check(t, m.WaitReady(t.Context()))
	failing.Store(true)
	db.put(order{ID: 0, UserID: 1})
	redistest.Eventually(t, "the eviction is retried", func() bool { return failures.Load() > 1 })
	failing.Store(false)
	redistest.Eventually(t, "the new row is evicted twice", func() bool { return evictions(1).Load() == 2 })
	db.delete(0) // the log has only the key
	redistest.Eventually(t, "the old row is evicted twice", func() bool { return evictions(1).Load() == 4 })
}

func TestTheCheckpointWaitsForTheRows(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t, "--appendonly", "yes", "--appendfsync", "always")
	db, m := newDatabase(1), open(server.Kit())
	logs := make(chan readmodel.Log, 9)
	capture(t, m.Store, scripted{db, func(ctx context.Context, log readmodel.Log) error {
		logs <- log
		<-ctx.Done()
		return ctx.Err()
	}})
	log := redistest.Receive(t, logs)
	server.Kill()
	check(t, log.Insert(values(order{ID: 9})), log.Commit("next", time.Now()))
	time.Sleep(300 * time.Millisecond)
	if log.Saved() == "next" {
		t.Error("the checkpoint moved while Redis was down")
	}
	check(t, server.Start())
	redistest.Eventually(t, "the checkpoint moves", func() bool { return log.Saved() == "next" })
	if status := must(m.Status(t.Context())); missing(t, m, 9) || status.Lag < 300*time.Millisecond {
		t.Errorf("the row is missing, or the lag leaves out the outage: %+v", status)
	}
}

func TestClosingTheKitEndsAFeedAndFreesItsPlace(t *testing.T) {
	t.Parallel()
	server := redistest.Embedded(t)
	kit, done := server.Kit(), make(chan error)
	s := must(readmodel.New(kit, "orders", readmodel.Config{Takeover: time.Hour}, schema()))
	go func() { done <- s.Capture(t.Context(), readmodel.Capture[order]{Source: newDatabase(1)}) }()
	check(t, s.WaitReady(t.Context()), kit.Close(t.Context()), redistest.Receive(t, done))
	if must(open(server.Kit()).Status(t.Context())).Running {
		t.Error("the lease is still held")
	}
}
