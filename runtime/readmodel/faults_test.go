package readmodel_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// A failover to a replica that lags does the same.
func TestRedisComingBackFromAnOlderCopyIsReplayed(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	db, m := newDatabase(5), open(server.Kit())
	capture(t, m.Store, db)
	check(t, m.WaitReady(t.Context()), server.Client().Save(t.Context()).Err())
	db.delete(1)
	db.put(order{ID: 2, UserID: 4, Version: 2})
	db.await(t, m.Store, 5)
	server.Kill()
	check(t, server.Start())
	db.put(order{ID: 5})
	db.await(t, open(server.Kit()).Store, 6)
	if n := db.snapshotCount(); n != 1 {
		t.Errorf("took %d snapshots, though the log had all that was lost", n)
	}
}

func TestALostReplyDoesNotRestartASnapshot(t *testing.T) {
	t.Parallel()
	proxy := redistest.Real(t).Proxy()
	var lost atomic.Int64
	proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("row:")) && lost.Add(1) <= 6 })
	db, m := newDatabase(5), open(redistest.Kit(t, redistest.Dial(t, proxy.Addr)))
	capture(t, m.Store, db)
	check(t, m.WaitReady(t.Context()))
	if db.await(t, m.Store, 5); db.snapshotCount() != 1 {
		t.Errorf("took %d snapshots", db.snapshotCount())
	}
}

func TestJunkAtARowsKeyDoesNotHoldUpEvictions(t *testing.T) {
	t.Parallel()
	server := redistest.Embedded(t)
	db, m := newDatabase(3), open(server.Kit())
	check(t, server.Client().Set(t.Context(), prefix+"row:1", "junk", 0).Err())
	start(t, func(ctx context.Context) error {
		return m.Capture(ctx, readmodel.Capture[order]{Source: db, Evict: func(context.Context, order) error { return nil }})
	})
	redistest.Eventually(t, "the model is ready", func() bool { return must(m.Status(t.Context())).Ready })
	db.await(t, m.Store, 3)
}

func TestKeysAndColumnNamesAreAnyText(t *testing.T) {
	t.Parallel()
	const column = "it's \\ 名\n1"
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		names := must(readmodel.New(server.Kit(), "names", quick, readmodel.Schema[string, string]{
			Table:   "names",
			Columns: []readmodel.Column[string]{readmodel.Field(column, readmodel.String, func(row *string) *string { return row })},
			Key:     []string{column},
			SetKey:  func(row *string, key string) { *row = key },
		}))
		keys, logs := []string{"", "!", "~owner", "~step", "a:b {c}"}, make(chan readmodel.Log, 9)
		start(t, func(ctx context.Context) error {
			return names.Capture(ctx, readmodel.Capture[string]{Source: scripted{newDatabase(0), func(ctx context.Context, log readmodel.Log) error {
				logs <- log
				<-ctx.Done()
				return ctx.Err()
			}}})
		})
		log := redistest.Receive(t, logs)
		each := func(change func([]readmodel.Value) error, left int) {
			var err error
			for _, key := range keys {
				err = errors.Join(err, change([]readmodel.Value{{Text: key}}))
			}
			check(t, err, log.Commit("1", time.Now()))
			redistest.Eventually(t, "each key has changed", func() bool { return len(must(names.GetMany(t.Context(), keys))) == left })
		}
		each(log.Insert, len(keys))
		each(log.Delete, 0)
	})
}

func TestTheWidestRow(t *testing.T) {
	t.Parallel()
	type wide [1000]int64
	s := readmodel.Schema[int64, wide]{Key: []string{"c0"}, SetKey: func(row *wide, id int64) { row[0] = id }, Version: "c1"}
	var want wide
	for i := range want {
		want[i] = int64(i)
		s.Columns = append(s.Columns, readmodel.Field(fmt.Sprint("c", i), readmodel.Int, func(row *wide) *int64 { return &row[i] }))
	}
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		m := must(readmodel.NewVersioned[int64](server.Kit(), "wide", quick, s))
		if check(t, m.Apply(t.Context(), want)); must(m.Get(t.Context(), 0)) != want {
			t.Error("the row came back changed")
		}
	})
}
