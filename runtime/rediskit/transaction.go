package rediskit

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

// Transaction runs body, which must begin and end a database transaction and
// use the context that it is given. Inside it reads bypass the cache and writes
// only evict. What they evict stays fenced until body returns, and publishing
// and the other after-effects happen only if it returns nil.
func Transaction(ctx context.Context, body func(ctx context.Context) error) error {
	return call.Transact(ctx, body)
}

// InTransaction marks a call that runs in a transaction, as With does for a
// generated wrapper, where the runtime is used by hand. Outside [Transaction] the
// kit cannot see the commit, so what such a call evicts stays fenced for 30 s.
func InTransaction(ctx context.Context) context.Context {
	return call.With(ctx, func(i *call.Info) { i.Bound = true })
}
