package readmodel

import (
	"cmp"
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/effect"
)

// ErrInTransaction means that a dual write is in a database transaction whose end the kit cannot see.
var ErrInTransaction = call.NewRefusal("a rollback would leave the row in the model; run the transaction inside rediskit.Transaction")

// CanProject returns an error that matches [ErrInTransaction] if a projection with
// ctx would be given up. Call it before the write to the database.
func (v *Versioned[K, T, V]) CanProject(ctx context.Context) error {
	if call.From(ctx).CommitUnseen() {
		return v.wrap(ErrInTransaction)
	}
	return nil
}

// Project is [Versioned.Apply] for rows that the database has just accepted, so
// that no error can undo them: a failure is retried in the background and
// reported. Inside a rediskit.Transaction it waits for that to succeed, and in
// any other transaction it is given up; see [Versioned.CanProject].
func (v *Versioned[K, T, V]) Project(ctx context.Context, rows ...T) {
	writes, err := v.encodeAll(rows)
	v.project(ctx, writes, err)
}

// ProjectPointers is [Versioned.Project] for pointers. It skips those that are nil.
func (v *Versioned[K, T, V]) ProjectPointers(ctx context.Context, pointers ...*T) {
	rows := make([]T, 0, len(pointers))
	for _, row := range pointers {
		if row != nil {
			rows = append(rows, *row)
		}
	}
	v.Project(ctx, rows...)
}

// ProjectDelete is to [Versioned.Delete] what Project is to Apply.
func (v *Versioned[K, T, V]) ProjectDelete(ctx context.Context, key K, version V) {
	w, err := v.encodeDelete(key, version)
	v.project(ctx, []write{w}, err)
}

func (v *Versioned[K, T, V]) project(ctx context.Context, writes []write, err error) {
	after := effect.Write{Subject: v.name, Err: cmp.Or(v.wrap(err), v.CanProject(ctx)), Send: func(ctx context.Context) error { return v.send(ctx, writes) }}
	for _, w := range writes {
		after.Key, after.Size = w.key, after.Size+w.size
	}
	if len(writes) > 0 || err != nil {
		v.effects.Run(ctx, after)
	}
}
