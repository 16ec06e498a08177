package readmodel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Source reads one table from a database and its change log. The modules
// contrib/mysqlcdc and contrib/pgcdc have one each.
//
// An error that matches [ErrStopped] ends the feed, one that matches
// [ErrRebuild] brings a new snapshot, and any other is retried.
type Source interface {
	// Snapshot inserts every row into log, as of one point in the database's
	// log, and returns the cursor of that point.
	Snapshot(ctx context.Context, table Table, log Log) (cursor string, err error)
	// Stream gives log every committed change after the cursor, in order, until
	// ctx ends. From one cursor it must always give the same changes.
	Stream(ctx context.Context, table Table, cursor string, log Log) error
}

// Log takes a Source's rows. A row has one Value for each of [Table.Columns], and
// its slice can be used again after the call. Calls block while Redis is behind.
type Log interface {
	// Insert adds a row.
	Insert(row []Value) error
	// Update replaces a row. Only the key of old is read; nil means that it is the same.
	Update(old, row []Value) error
	// Delete removes a row, of which only the key is read.
	Delete(old []Value) error
	// Commit ends a transaction that the database committed at the given time.
	// With a zero time it says that the source is idle and has caught up.
	Commit(cursor string, at time.Time) error
	// Saved returns the last cursor that is stored in Redis. The log before it is not needed again.
	Saved() string
	// Reordered says, before the first change, that the changes after the cursor
	// may come in another order than last time, as they can from another server.
	// All are then applied again. It takes the cursor as this server would write it.
	Reordered(cursor string) error
}

// Table tells a Source what to read.
type Table struct {
	// Model names the model, with its namespace.
	Model string
	// Schema is the part of the table's name before a dot, or "".
	Schema string
	// Name is the table's own name.
	Name string
	// Columns are those of the model, and Key those of them that identify a row.
	Columns, Key []string
	// JSON lists the columns whose fields are structs, maps or slices, and so need JSON.
	JSON []string
}

// Find returns the position of each of the model's columns among those that the
// table has. Letter case matters only between names that differ in nothing else.
func (t Table) Find(have []string) ([]int, error) {
	positions := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		if positions[i] = slices.Index(have, column); positions[i] < 0 {
			positions[i] = slices.IndexFunc(have, func(name string) bool { return strings.EqualFold(name, column) })
		}
		if positions[i] < 0 {
			return nil, fmt.Errorf(`table %s has no column %s, only %s; name the column in the field's db tag, or leave the field out with db:"-"`,
				t.Name, column, strings.Join(have, ", "))
		}
	}
	return positions, nil
}

// KeyWithin reports whether all of the key's columns are among these.
func (t Table) KeyWithin(columns []string) bool { return within(t.Key, columns) }

func within(some, all []string) bool {
	for _, column := range some {
		if !slices.ContainsFunc(all, func(name string) bool { return strings.EqualFold(name, column) }) {
			return false
		}
	}
	return true
}

// CheckUnique returns an error that stops the feed unless one of the table's
// unique indexes, each given by its columns, makes the model's key unique.
func (t Table) CheckUnique(indexes [][]string) error {
	if slices.ContainsFunc(indexes, func(columns []string) bool { return within(columns, t.Key) }) {
		return nil
	}
	return Stopf("table %s has no primary key or unique index on (%s), so its rows could overwrite each other; set key= to its primary key",
		t.Name, strings.Join(t.Key, ", "))
}

// Capture says where a model's changes come from.
type Capture[T any] struct {
	// Source is the database.
	Source Source
	// Evict is optional. It is called with the old and the new form of every
	// changed row, to evict the cache entries that depend on it. Calls are
	// concurrent, and each row comes at least once.
	Evict func(ctx context.Context, row T) error
}

// Capture keeps the model equal to its table: it takes a snapshot if it must, and
// then follows the log. Call it on every instance; one is elected to do the work.
//
// It returns nil when ctx ends or the Kit closes, and an error that matches
// [ErrStopped] if it cannot go on. All other failures are reported and retried.
func (s *Store[K, T]) Capture(ctx context.Context, c Capture[T]) error {
	if c.Source == nil || s.table == "" {
		return s.wrap(Stopf("change capture needs a Source, and a schema with a Table"))
	}
	f := &feed[K, T]{Store: s, kind: "capture", evict: c.Evict}
	f.work = func(ctx context.Context, s *session[K, T]) error { return s.capture(ctx, c.Source) }
	return f.run(ctx)
}

// Table describes the model's table to a Source.
func (s *Store[K, T]) Table() Table {
	t := Table{Model: s.hub.Prefix() + s.name, Name: s.table, Columns: slices.Clone(s.names), Key: s.namesAt(s.key)}
	for _, c := range s.columns {
		if strings.TrimPrefix(c.kind, "*") == "json" {
			t.JSON = append(t.JSON, c.name)
		}
	}
	if schema, name, ok := strings.Cut(s.table, "."); ok {
		t.Schema, t.Name = schema, name
	}
	return t
}

func (s *session[K, T]) capture(ctx context.Context, source Source) error {
	for {
		fresh := s.unusable != nil
		if fresh {
			if err := s.snapshot(ctx, source); err != nil {
				return err
			}
		}
		cursor, position := string(s.checkpoint.Cursor), s.checkpoint.Position
		var log *tableLog[K, T]
		err := s.pump(ctx, true, func(ctx context.Context, q *queue[T]) error {
			log = &tableLog[K, T]{session: s, queue: q, streaming: true, position: position}
			return source.Stream(ctx, s.Table(), cursor, log)
		})
		switch {
		case err == nil:
			return errors.New("the source's stream ended")
		case !errors.Is(err, ErrRebuild):
			return err
		case fresh && string(s.checkpoint.Cursor) == cursor:
			// The last snapshot got the feed nowhere, so the next one waits for a retry's pause.
			return errors.Join(err, s.note(ctx, "~checkpoint", ""))
		}
		s.unusable, s.applied[0] = err, max(s.applied[0], log.position)
	}
}

func (s *session[K, T]) snapshot(ctx context.Context, source Source) error {
	if err := s.reset(ctx, s.unusable); err != nil {
		return err
	}
	var cursor string
	err := s.refill(ctx, stateLogSweep, func(ctx context.Context, q *queue[T]) (err error) {
		cursor, err = source.Snapshot(ctx, s.Table(), &tableLog[K, T]{session: s, queue: q})
		return err
	})
	if err != nil {
		return err
	}
	s.unusable, s.checkpoint.Cursor = nil, []byte(cursor)
	return s.save(ctx)
}
