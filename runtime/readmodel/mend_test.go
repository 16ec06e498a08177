package readmodel_test

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func TestAnIncrementalSyncRestoresALostIndex(t *testing.T) {
	t.Parallel()
	const rows = 600
	server := redistest.Real(t)
	db, m := newDatabase(rows), open(server.Kit())
	listings := make(chan struct{}, 1000)
	changes := func(ctx context.Context, _ string) iter.Seq2[readmodel.Change[order], error] {
		listings <- struct{}{}
		return db.changes(ctx, "")
	}
	start(t, syncing(m, readmodel.Sync[order]{Changes: changes, ChangesEvery: time.Hour}))
	db.await(t, m.Store, rows)
	check(t, server.Client().Del(t.Context(), prefix+"index").Err())
	if db.await(t, m.Store, rows); len(listings) > 10 {
		t.Errorf("listed the table %d times to restore its index", len(listings))
	}
}

func TestAFullRedisRefusesDualWrites(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	m, kept := open(server.Kit()), order{ID: 1, Note: new("kept"), Version: 1}
	check(t, m.Apply(t.Context(), kept), server.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	for _, o := range []order{{ID: 2}, {ID: 3, Note: new("")}, {ID: 1, Version: 2}} {
		if m.Apply(t.Context(), o) == nil {
			t.Errorf("row %d was written past maxmemory", o.ID)
		}
	}
	check(t, server.Client().ConfigSet(t.Context(), "maxmemory", "0").Err())
	redistest.Eventually(t, "Redis answers", func() bool { _, err := m.Get(t.Context(), 1); return err == nil })
	if !holds(m.Store, map[int64]order{1: kept}, 4) {
		t.Error("a refused write changed the model")
	}
}

func TestOneCallCanChangeARowManyTimes(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		m, want := open(server.Kit()), map[int64]order{}
		var rows []order
		for n := range int64(40) {
			o := order{ID: n % 3, UserID: n / 4 % 2, Version: n}
			if n%5 < 3 {
				o.Note = new("note")
			}
			rows, want[o.ID] = append(rows, o), o
		}
		check(t, m.ApplyMany(t.Context(), rows))
		if entries := server.Client().ZCard(t.Context(), prefix+"index").Val(); entries != 6 || !holds(m.Store, want, 3) {
			t.Errorf("the rows are not the last ones, or their 6 index entries are %d", entries)
		}
	})
}

func TestCloseEndsASecondEvictionThatWaits(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	m, waiting := open(kit), make(chan struct{}, 1)
	var calls atomic.Int64
	evict := func(ctx context.Context, _ order) error {
		if calls.Add(1) == 2 {
			waiting <- struct{}{}
			<-ctx.Done()
		}
		return ctx.Err()
	}
	start(t, func(ctx context.Context) error {
		return m.Capture(ctx, readmodel.Capture[order]{Source: newDatabase(1), Evict: evict})
	})
	redistest.Receive(t, waiting)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	check(t, kit.Close(ctx))
}

func TestEveryRowHasItsTurnToBeChecked(t *testing.T) {
	t.Parallel()
	const rows = 3000
	server := redistest.Real(t)
	db, m := newDatabase(rows), open(server.Kit())
	capture(t, m.Store, db)
	check(t, m.WaitReady(t.Context()), server.Client().Del(t.Context(), prefix+"row:1234").Err())
	redistest.Eventually(t, "the row is back", func() bool { _, err := m.Get(t.Context(), 1234); return err == nil })
}

func TestRowsWithoutAnIndexAreFoundIfTheUserMayScan(t *testing.T) {
	t.Parallel()
	ctx, server, plain := t.Context(), redistest.Real(t), schema()
	plain.Indexes = nil
	db, client, m := newDatabase(3), server.Client(), must(readmodel.NewVersioned[int64](server.Kit(), "orders", quick, plain))
	for _, rule := range []string{"-scan", "+scan"} {
		check(t, m.Apply(ctx, order{ID: 7}), client.Del(ctx, prefix+"ledger").Err(), client.Do(ctx, "acl", "setuser", "default", rule).Err())
		if check(t, m.Rebuild(ctx, db.all(ctx))); missing(t, m, 7) != (rule == "+scan") {
			t.Errorf("with %s the row that is not in the table is missing: %v", rule, missing(t, m, 7))
		}
	}
}

func TestReadsAllocateLittle(t *testing.T) {
	ctx, s := t.Context(), schema()
	s.Columns, s.Indexes = slices.Delete(s.Columns, 2, 3), []string{"user_id"}
	m := must(readmodel.New(redistest.Real(t).Kit(), "orders", quick, s))
	check(t, m.Rebuild(ctx, newDatabase(20*users).all(ctx)))
	const perRow = 6 // go-redis makes a command, a slice, three values and an index entry
	if n := testing.AllocsPerRun(100, func() { list(ctx, m, 1, readmodel.Page{}) }); n > 20*perRow+100 {
		t.Errorf("a page of 20 rows made %v allocations", n)
	}
}
