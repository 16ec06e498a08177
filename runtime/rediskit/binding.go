package rediskit

import (
	"context"
	"reflect"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

// TransactionOf is [Transaction] for a body that returns a value.
func TransactionOf[T any](ctx context.Context, body func(ctx context.Context) (T, error)) (result T, err error) {
	err = Transaction(ctx, func(ctx context.Context) error {
		result, err = body(ctx)
		return err
	})
	return result, err
}

// A Binding is for generated code. It ties a wrapper to the transaction that
// its inner value runs in. The zero Binding ties it to none.
type Binding struct {
	bound bool
	tx    *call.Tx
}

// BindingOf returns the Binding to the [Transaction] that ctx is in.
func BindingOf(ctx context.Context) Binding { return Binding{bound: true, tx: call.From(ctx).Tx} }

// Bound returns the Binding for a wrapper whose inner value is in a transaction.
func (b Binding) Bound() Binding { return Binding{bound: true, tx: b.tx} }

// Apply returns the context for a call. It is marked as in a transaction if
// the wrapper is bound to one, or if one of args is one.
func (b Binding) Apply(ctx context.Context, args ...any) context.Context {
	if !b.bound && len(args) == 0 {
		return ctx
	}
	return b.apply(ctx, args)
}

func (b Binding) apply(ctx context.Context, args []any) context.Context {
	for _, arg := range args {
		b.bound = b.bound || isTransaction(arg)
	}
	if !b.bound {
		return ctx
	}
	return call.With(ctx, func(i *call.Info) {
		if i.Bound = true; b.tx != nil {
			i.Tx = b.tx
		}
	})
}

// isTransaction recognises the transactions of database/sql, pgx, GORM and the
// libraries that wrap them.
func isTransaction(v any) bool {
	switch v.(type) {
	case nil:
		return false
	case interface{ Commit() error }, interface{ Commit(context.Context) error }:
		return !IsNil(v)
	default:
		return isTransaction(gormConnection(v))
	}
}

// gormConnection returns v.Statement.ConnPool if v is a *gorm.DB, which has a
// Commit method whether or not it is in a transaction.
func gormConnection(v any) any {
	value := reflect.ValueOf(v)
	for _, field := range []string{"Statement", "ConnPool"} {
		if value.Kind() != reflect.Pointer || value.Elem().Kind() != reflect.Struct || value.Type().Elem().PkgPath() != "gorm.io/gorm" {
			return nil
		}
		value = value.Elem().FieldByName(field)
	}
	if !value.IsValid() {
		return nil
	}
	return value.Interface()
}
