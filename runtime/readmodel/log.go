package readmodel

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// tableLog turns a Source's rows into writes.
//
// It numbers the changes of a stream. Each partition stores the number of its last
// one with the rows, so a replay from the checkpoint passes over what is there.
type tableLog[K comparable, T any] struct {
	*session[K, T]
	queue     *queue[T]
	streaming bool
	position  uint64
}

func (l *tableLog[K, T]) Insert(row []Value) error { return l.Update(nil, row) }

func (l *tableLog[K, T]) Update(old, values []Value) error {
	c, err := l.put(values)
	if err != nil {
		return l.misfit(err)
	}
	if old != nil {
		if c.origin, err = l.idIn(old); err != nil {
			return l.misfit(err)
		}
	}
	if err := l.add(c); err != nil || c.origin == c.id {
		return err
	}
	return l.add(change[T]{write: l.mark(stateLogDelete, c.origin)})
}

func (l *tableLog[K, T]) Delete(old []Value) error {
	id, err := l.idIn(old)
	if err != nil {
		return l.misfit(err)
	}
	return l.add(change[T]{write: l.mark(stateLogDelete, id)})
}

func (l *tableLog[K, T]) Commit(cursor string, at time.Time) error {
	if !l.streaming {
		return Stopf("the source called Commit during its snapshot")
	}
	return l.queue.mark(commit{cursor: cursor, position: l.position, at: at})
}

func (l *tableLog[K, T]) Saved() string { return *l.queue.saved.Load() }

// Reordered waits for its checkpoint. A successor that found the old one, and the
// old server, would take the changes counted here for that server's.
func (l *tableLog[K, T]) Reordered(cursor string) error {
	l.position = max(l.position, slices.Max(l.applied))
	err := l.Commit(cursor, time.Time{})
	for err == nil && l.Saved() != cursor {
		hub.Sleep(l.queue.ctx, firstPause)
		err = context.Cause(l.queue.ctx)
	}
	return err
}

func (l *tableLog[K, T]) add(c change[T]) error {
	if l.streaming {
		l.position++
		if c.position = l.position; c.position <= l.applied[c.partition] {
			return nil
		}
	}
	return l.queue.add(c)
}

// misfit is for a row that the struct cannot hold. The log would keep it for ever,
// even after the table was mended, so only a snapshot decides to stop.
func (l *tableLog[K, T]) misfit(err error) error {
	if l.streaming {
		return Rebuildf("table %s: %w", l.table, err)
	}
	return Stopf("table %s: %w", l.table, err)
}

func (l *tableLog[K, T]) put(values []Value) (c change[T], err error) {
	if err := l.checkWidth(values); err != nil {
		return c, err
	}
	c.row = new(T)
	for i, value := range values {
		if value.Unchanged && !slices.Contains(l.key, i) {
			c.gaps = append(c.gaps, i)
		} else if err := l.readKnown(i, value, c.row); err != nil {
			return c, l.naming(values, err)
		}
	}
	c.write, err = l.encode(stateLogPut, c.row)
	c.origin = c.id
	return c, err
}

func (m *mapping[T]) checkWidth(values []Value) error {
	if len(values) != len(m.columns) {
		return fmt.Errorf("the source gave %d values for %d columns", len(values), len(m.columns))
	}
	return nil
}

func (l *tableLog[K, T]) readKnown(column int, value Value, row *T) error {
	if value.Unchanged {
		return fmt.Errorf("the log leaves out the key column %s", l.names[column])
	}
	return l.columns[column].read(value, row)
}

// naming adds the row's key to err.
func (l *tableLog[K, T]) naming(values []Value, err error) error {
	if id, keyErr := l.idIn(values); keyErr == nil {
		return fmt.Errorf("row %s: %w", id, err)
	}
	return err
}

func (l *tableLog[K, T]) idIn(values []Value) (string, error) {
	if err := l.checkWidth(values); err != nil {
		return "", err
	}
	row := new(T)
	for _, i := range l.key {
		if err := l.readKnown(i, values[i], row); err != nil {
			return "", err
		}
	}
	id, err := l.appendID(nil, row)
	return string(id), err
}
