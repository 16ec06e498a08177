package readmodel_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

type order struct {
	ID      int64
	UserID  int64
	Note    *string
	Version int64
}

type model = readmodel.Versioned[int64, order, int64]

const (
	users  = 5
	prefix = redistest.Namespace + ":~model:orders:"
)

var quick = readmodel.Config{Takeover: 500 * time.Millisecond}

func schema() readmodel.Schema[int64, order] {
	return readmodel.Schema[int64, order]{
		Table: "orders",
		Columns: []readmodel.Column[order]{
			readmodel.Field("id", readmodel.Int, func(o *order) *int64 { return &o.ID }),
			readmodel.Field("user_id", readmodel.Int, func(o *order) *int64 { return &o.UserID }),
			readmodel.Optional("note", readmodel.String, func(o *order) **string { return &o.Note }),
			readmodel.Field("version", readmodel.Int, func(o *order) *int64 { return &o.Version }),
		},
		Key:     []string{"id"},
		SetKey:  func(o *order, id int64) { o.ID = id },
		Version: "version",
		Indexes: []string{"user_id", "note"},
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(kit *rediskit.Kit) *model {
	return must(readmodel.NewVersioned[int64](kit, "orders", quick, schema()))
}

func openUnversioned(kit *rediskit.Kit) *readmodel.Store[int64, order] {
	s := schema()
	s.Version = ""
	return must(readmodel.New(kit, "orders", quick, s))
}

// everywhere runs test on miniredis, one server and a Cluster.
func everywhere(t *testing.T, test func(*testing.T, *redistest.Server)) {
	redistest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { t.Parallel(); test(t, redistest.Cluster(t)) })
}

func list(ctx context.Context, s *readmodel.Store[int64, order], user int64, page readmodel.Page) (all []order) {
	for {
		rows, next, err := readmodel.List(ctx, s, "user_id", user, page)
		if err != nil {
			panic(err)
		}
		if all, page.After = append(all, rows...), next; next == "" {
			return all
		}
	}
}

// holds reports whether the model has just these rows, by key and by index, among the ids below limit.
func holds(s *readmodel.Store[int64, order], want map[int64]order, limit int64) bool {
	ctx, listed := context.Background(), map[int64]order{}
	var ids []int64
	for id := range limit {
		ids = append(ids, id)
	}
	for user := range int64(users) {
		for _, o := range list(ctx, s, user, readmodel.Page{}) {
			listed[o.ID] = o
		}
	}
	return reflect.DeepEqual(must(s.GetMany(ctx, ids)), want) && reflect.DeepEqual(listed, want)
}

func missing(t *testing.T, m *model, id int64) bool {
	_, err := m.Get(t.Context(), id)
	return errors.Is(err, readmodel.ErrNotFound)
}

// start runs a feed until the test ends, or until stop, which returns its error.
func start(t *testing.T, feed func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- feed(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { _ = stop() })
	return stop
}

func capture(t *testing.T, s *readmodel.Store[int64, order], source readmodel.Source) (stop func() error) {
	return start(t, func(ctx context.Context) error { return s.Capture(ctx, readmodel.Capture[order]{Source: source}) })
}

// database is a table with a change log, in memory.
type database struct {
	mu        sync.Mutex
	rows      map[int64]order
	log       []entry
	snapshots int
	// uncommitted leaves the log's entries from this one on without a commit, if it is positive.
	uncommitted int
}

type entry struct{ old, row []readmodel.Value }

func newDatabase(rows int64) *database {
	db := &database{rows: map[int64]order{}}
	for id := range rows {
		db.rows[id] = order{ID: id, UserID: id % users, Version: 1}
	}
	return db
}

func values(o order) []readmodel.Value {
	number := func(n int64) readmodel.Value { return readmodel.Value{Text: strconv.FormatInt(n, 10)} }
	note := readmodel.Value{Null: true}
	if o.Note != nil {
		note = readmodel.Value{Text: *o.Note}
	}
	return []readmodel.Value{number(o.ID), number(o.UserID), note, number(o.Version)}
}

// move replaces the row with the id by o. Like PostgreSQL it logs no note that stays the same.
func (db *database) move(id int64, o order) {
	db.mu.Lock()
	defer db.mu.Unlock()
	e := entry{row: values(o)}
	if old, ok := db.rows[id]; ok {
		if e.old = values(old); old.Note != nil && old.Note == o.Note {
			e.row[2] = readmodel.Value{Unchanged: true}
		}
	}
	delete(db.rows, id)
	db.rows[o.ID], db.log = o, append(db.log, e)
}

func (db *database) put(o order) { db.move(o.ID, o) }

func (db *database) delete(id int64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	delete(db.rows, id)
	db.log = append(db.log, entry{old: values(order{ID: id})})
}

func (db *database) table() map[int64]order {
	db.mu.Lock()
	defer db.mu.Unlock()
	return maps.Clone(db.rows)
}

func (db *database) snapshotCount() int {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.snapshots
}

func (db *database) await(t *testing.T, s *readmodel.Store[int64, order], limit int64) {
	t.Helper()
	redistest.Eventually(t, "the model equals the table", func() bool { return holds(s, db.table(), limit) })
}

func (db *database) all(context.Context) iter.Seq2[order, error] {
	return func(yield func(order, error) bool) {
		for _, o := range db.table() {
			if !yield(o, nil) {
				return
			}
		}
	}
}

// changes lists every row, whatever the cursor.
func (db *database) changes(ctx context.Context, _ string) iter.Seq2[readmodel.Change[order], error] {
	return func(yield func(readmodel.Change[order], error) bool) {
		db.all(ctx)(func(o order, _ error) bool { return yield(readmodel.Change[order]{Row: o, Cursor: "1"}, nil) })
	}
}

func (db *database) Snapshot(_ context.Context, _ readmodel.Table, log readmodel.Log) (string, error) {
	db.mu.Lock()
	rows, cursor := slices.Collect(maps.Values(db.rows)), strconv.Itoa(len(db.log))
	db.snapshots++
	db.mu.Unlock()
	for _, o := range rows {
		if err := log.Insert(values(o)); err != nil {
			return "", err
		}
	}
	return cursor, nil
}

func (db *database) Stream(ctx context.Context, _ readmodel.Table, cursor string, log readmodel.Log) error {
	for next := must(strconv.Atoi(cursor)); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		db.mu.Lock()
		entries, uncommitted := db.log[next:], db.uncommitted
		db.mu.Unlock()
		for _, e := range entries {
			var err error
			if e.row == nil {
				err = log.Delete(e.old)
			} else {
				err = log.Update(e.old, e.row)
			}
			if next++; err == nil && (uncommitted == 0 || next <= uncommitted) {
				err = log.Commit(strconv.Itoa(next), time.Now())
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
