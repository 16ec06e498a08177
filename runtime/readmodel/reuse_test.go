package readmodel_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// heldLog is the log of a running feed, which lags for as long as the test likes.
type heldLog struct {
	readmodel.Log
	t       *testing.T
	commits int
}

func holdLog(t *testing.T, m *model, db *database) *heldLog {
	logs := make(chan readmodel.Log, 9)
	capture(t, m.Store, scripted{db, func(ctx context.Context, log readmodel.Log) error {
		logs <- log
		<-ctx.Done()
		return ctx.Err()
	}})
	return &heldLog{Log: redistest.Receive(t, logs), t: t}
}

var longAgo = time.Unix(1, 0)

// commit waits until the changes so far are applied.
func (l *heldLog) commit(at time.Time, errs ...error) {
	l.t.Helper()
	l.commits++
	cursor := "held " + strconv.Itoa(l.commits)
	check(l.t, append(errs, l.Commit(cursor, at))...)
	redistest.Eventually(l.t, "the commit is applied", func() bool { return l.Saved() == cursor })
}

func TestASnapshotOverrulesEarlierDualWrites(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, db, m := t.Context(), newDatabase(3), open(server.Kit())
		check(t, m.Delete(ctx, 0, 5), m.Apply(ctx, order{ID: 1, UserID: 4, Version: 5}), m.Delete(ctx, 3, math.MaxInt64))
		log := holdLog(t, m, db)
		db.put(order{ID: 3, Version: 1})
		if log.commit(longAgo, log.Insert(values(db.table()[3]))); !holds(m.Store, db.table(), 4) {
			t.Error("dual writes to earlier rows hide those that have their keys now")
		}
	})
}

func TestLateDualWritesSpareTheRowThatHasTheirKeyNow(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, m := t.Context(), open(server.Kit())
		log := holdLog(t, m, newDatabase(0))
		for id, version := range []int64{1, 5} {
			first, second := order{ID: int64(id), Version: version}, order{ID: int64(id), UserID: 2, Version: 1}
			log.commit(longAgo, log.Insert(values(first)), log.Delete(values(first)), log.Insert(values(second)))
			check(t, m.Apply(ctx, first), m.Delete(ctx, first.ID, version), m.Delete(ctx, first.ID, version+1))
			if got, err := m.Get(ctx, first.ID); got != second {
				t.Errorf("after version %d the row is %+v, %v", version, got, err)
			}
			second.Version = version + 1
			if check(t, m.Apply(ctx, second)); must(m.Get(ctx, first.ID)) != second {
				t.Error("a version that no earlier row had is not applied")
			}
		}
	})
}

func TestALaggingDeleteSparesARowThatWasInsertedAgain(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, server *redistest.Server) {
		ctx, m := t.Context(), open(server.Kit())
		log := holdLog(t, m, newDatabase(2))
		again, phantom := order{ID: 0, UserID: 3, Version: 2}, order{ID: 1, Version: 9}
		check(t, m.Delete(ctx, 0, 1), m.Apply(ctx, again), m.Apply(ctx, phantom))
		log.commit(longAgo, log.Delete(values(again)), log.Delete(values(phantom)))
		if time.Sleep(quick.Takeover); !holds(m.Store, map[int64]order{0: again, 1: phantom}, 2) {
			t.Error("the log removed a row that it has yet to reach")
		}

		again.Version++ // so that dual write stays ahead
		log.commit(longAgo, m.Apply(ctx, again), log.Insert(values(order{ID: 0, Version: 2})))
		redistest.Eventually(t, "the row that the log never brings is removed", func() bool {
			log.commit(time.Time{})
			return missing(t, m, 1)
		})
		if !holds(m.Store, map[int64]order{0: again}, 2) {
			t.Error("the row that the log did bring is gone")
		}
	})
}

func TestRowsThatOutliveTheirLedgerAreSwept(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, server *redistest.Server) {
		ctx, client, m := t.Context(), server.Client(), open(server.Kit())
		keys := func(pattern string) (all []string) {
			for _, addr := range slices.Compact(append([]string{server.Addr}, server.Addrs()...)) {
				all = append(all, redistest.Dial(t, addr).Keys(ctx, prefix+pattern).Val()...)
			}
			return all
		}
		db := newDatabase(40)
		for i, feed := range []func() (stop func() error){
			func() func() error { return capture(t, m.Store, db) },
			func() func() error { return start(t, syncing(m, readmodel.Sync[order]{All: db.all})) },
			func() func() error { return start(t, syncing(m, readmodel.Sync[order]{Changes: db.changes})) },
		} {
			check(t, m.Rebuild(ctx, db.all(ctx)))
			for _, ledger := range keys("*ledger") {
				check(t, client.Del(ctx, ledger).Err())
			}
			id := int64(10 * i)
			db.delete(id)
			db.put(order{ID: id + 1, UserID: 4, Version: 2})
			db.put(order{ID: id + 2, UserID: 4, Version: 2})
			check(t, m.Apply(ctx, db.table()[id+2]))
			stop := feed()
			check(t, m.WaitReady(ctx), stop())
			entries := 0
			for _, index := range keys("*index") {
				entries += int(client.ZCard(ctx, index).Val())
			}
			if want := db.table(); !holds(m.Store, want, 40) || entries != 2*len(want) {
				t.Fatalf("feed %d left %d rows and %d index entries for %d rows", i, len(keys("*row:*")), entries, len(want))
			}
		}
	})
}

func syncing(m *model, plan readmodel.Sync[order]) func(context.Context) error {
	return func(ctx context.Context) error { return m.Sync(ctx, plan) }
}

func TestAProjectionNeedsToSeeTheCommit(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	m, unseen := open(kit), rediskit.InTransaction(t.Context())
	if m.Project(unseen, order{ID: 1}); !missing(t, m, 1) || redistest.Events(kit, "effect.dropped") != 1 {
		t.Error("an uncommitted row was written, or left out in silence")
	}
	if err := m.CanProject(unseen); !errors.Is(err, readmodel.ErrInTransaction) {
		t.Errorf("got %v", err)
	}
	check(t, rediskit.Transaction(unseen, func(ctx context.Context) error {
		m.Project(ctx, order{ID: 1})
		return m.CanProject(ctx)
	}))
	must(m.Get(t.Context(), 1))
}
