// Package call holds what the primitives need to know about one call: what its
// context says, and what its error means.
package call

import "context"

// Info is everything that the kit keeps in a context, under one key so that a
// cache hit pays for one lookup.
type Info struct {
	// Bypass has reads skip the cache.
	Bypass bool
	// Bound says that the call runs in a transaction of which the kit may not see the end.
	Bound bool
	// Tx is the innermost rediskit.Transaction, which may have ended.
	Tx *Tx
	// Trace is nil unless the caller asked where results come from.
	Trace *Trace
}

type infoKey struct{}

var nothing Info

// From returns the context's Info, which must not be changed.
func From(ctx context.Context) *Info {
	if info, ok := ctx.Value(infoKey{}).(*Info); ok {
		return info
	}
	return &nothing
}

// With returns a context whose Info is ctx's after change.
func With(ctx context.Context, change func(*Info)) context.Context {
	info := *From(ctx)
	change(&info)
	return context.WithValue(ctx, infoKey{}, &info)
}

// InTransaction reports whether the call may see or make uncommitted changes.
func (i *Info) InTransaction() bool { return i.Bound || i.Tx != nil && i.Tx.open() }

// CommitUnseen reports whether the call is in a transaction whose end the kit will not see.
func (i *Info) CommitUnseen() bool { return i.Bound && !i.Tx.open() }
