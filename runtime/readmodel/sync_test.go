package readmodel_test

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func TestAFullSyncRemovesOnlyWhatIsGone(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, server *redistest.Server) {
		ctx, db, m := t.Context(), newDatabase(600), open(server.Kit())
		check(t, m.Rebuild(ctx, db.all(ctx)))
		gone := db.table()[1]
		db.delete(1)
		newer, added := order{ID: 2, UserID: 4, Version: 2}, order{ID: 600}
		check(t, m.Apply(ctx, newer), m.Delete(ctx, 3, 1))
		check(t, m.Rebuild(ctx, func(yield func(order, error) bool) {
			db.all(ctx)(yield)
			if check(t, m.Apply(ctx, added)); len(list(ctx, m.Store, 1, readmodel.Page{})) != 120 {
				t.Error("a reader misses rows during the sync")
			}
		}))
		want := db.table()
		want[2], want[600] = newer, added
		delete(want, 3)
		if check(t, m.Apply(ctx, gone)); !holds(m.Store, want, 601) {
			t.Error("want the table without row 1, and with the dual writes")
		}
		db.put(gone)
		if check(t, m.Rebuild(ctx, db.all(ctx))); missing(t, m, 1) {
			t.Error("a row that one sync left out does not come back")
		}
	})
}

func TestAFullSyncThatIsCutShortRemovesNothing(t *testing.T) {
	t.Parallel()
	db, m := newDatabase(10), open(redistest.Embedded(t).Kit())
	check(t, m.Rebuild(t.Context(), db.all(t.Context())))
	broken := errors.New("connection lost")
	if err := m.Rebuild(t.Context(), func(yield func(order, error) bool) { yield(order{}, broken) }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := m.Rebuild(ctx, func(func(order, error) bool) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if !holds(m.Store, db.table(), 10) {
		t.Error("rows were removed")
	}
}

func TestOneInstanceSyncsAndKeepsTheSchedule(t *testing.T) {
	t.Parallel()
	ctx, server, db := t.Context(), redistest.Embedded(t), newDatabase(10)
	var runs atomic.Int64
	plan := readmodel.Sync[order]{All: func(ctx context.Context) iter.Seq2[order, error] {
		runs.Add(1)
		return db.all(ctx)
	}}
	first, secondKit := open(server.Kit()), server.Kit()
	stop := start(t, func(ctx context.Context) error { return first.Sync(ctx, plan) })
	check(t, first.WaitReady(ctx))
	if err := first.Rebuild(ctx, db.all(ctx)); !errors.Is(err, readmodel.ErrBusy) {
		t.Errorf("a second feed gave %v", err)
	}
	start(t, func(ctx context.Context) error { return open(secondKit).Sync(ctx, plan) })
	check(t, stop())
	redistest.Eventually(t, "the second takes over", func() bool { return redistest.Events(secondKit, "readmodel.elected") > 0 })
	if time.Sleep(200 * time.Millisecond); runs.Load() != 1 {
		t.Errorf("the hourly sync ran %d times", runs.Load())
	}
	check(t, server.Client().FlushAll(ctx).Err())
	db.await(t, first.Store, 10)
}

func TestAnIncrementalSyncResumesFromItsCursor(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		var mu sync.Mutex
		var changes []readmodel.Change[order]
		var fromStart atomic.Int64
		add := func(o order, deleted bool) {
			mu.Lock()
			defer mu.Unlock()
			changes = append(changes, readmodel.Change[order]{Row: o, Deleted: deleted, Cursor: strconv.Itoa(len(changes) + 1)})
		}
		plan := readmodel.Sync[order]{ChangesEvery: 10 * time.Millisecond}
		plan.Changes = func(_ context.Context, cursor string) iter.Seq2[readmodel.Change[order], error] {
			return func(yield func(readmodel.Change[order], error) bool) {
				mu.Lock()
				defer mu.Unlock()
				from, _ := strconv.Atoi(cursor)
				if from == 0 {
					fromStart.Add(1)
				}
				for i := from; i < len(changes) && yield(changes[i], nil); i++ {
				}
			}
		}
		s := openUnversioned(server.Kit())
		run := func(ctx context.Context) error { return s.Sync(ctx, plan) }
		add(order{ID: 1}, false)
		add(order{ID: 2}, false)
		stop := start(t, run)
		check(t, s.WaitReady(t.Context()), stop())
		add(order{ID: 1}, true)
		add(order{ID: 2, UserID: 1}, false)
		start(t, run)
		arrived := func() bool { return holds(s, map[int64]order{2: {ID: 2, UserID: 1}}, 3) }
		if redistest.Eventually(t, "the changes arrive", arrived); fromStart.Load() != 1 {
			t.Errorf("it began from nothing %d times", fromStart.Load())
		}
		check(t, server.Client().FlushAll(t.Context()).Err())
		redistest.Eventually(t, "the model is filled again", arrived)
	})
}

func TestAFailingFullSyncDoesNotHoldUpChanges(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	m := open(kit)
	var version atomic.Int64
	start(t, func(ctx context.Context) error {
		return m.Sync(ctx, readmodel.Sync[order]{
			All: func(context.Context) iter.Seq2[order, error] {
				return func(yield func(order, error) bool) { yield(order{}, errors.New("statement timeout")) }
			},
			ChangesEvery: time.Millisecond,
			Changes: func(context.Context, string) iter.Seq2[readmodel.Change[order], error] {
				return func(yield func(readmodel.Change[order], error) bool) {
					yield(readmodel.Change[order]{Row: order{ID: 1, Version: version.Add(1)}}, nil)
				}
			},
		})
	})
	redistest.Eventually(t, "changes flow and the full sync is retried", func() bool {
		o, _ := m.Get(t.Context(), 1)
		return o.Version > 20 && redistest.Events(kit, "readmodel.retry") > 2
	})
}
