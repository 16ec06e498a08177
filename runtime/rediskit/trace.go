package rediskit

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

// Source says where a result came from.
type Source = call.Source

// The sources of a result.
const (
	SourceUnknown = call.Unknown // no cached, idempotent or fallback method has answered
	SourceInner   = call.Inner   // the inner method, called for this caller or a concurrent one
	SourceLocal   = call.Local   // the in-process tier
	SourceRedis   = call.Redis   // a cache entry or a queued write
	SourceStale   = call.Stale   // fallback: an expired entry
	SourcePreset  = call.Preset  // fallback: the value stored for the purpose
	SourceFunc    = call.Func    // fallback: the function
	SourceStored  = call.Stored  // the stored result of an earlier idempotent call
)

// CallTrace tells, through its Source method, where the latest result came from.
type CallTrace = call.Trace

// Trace returns a context whose calls record where their results come from.
func Trace(ctx context.Context) (context.Context, *CallTrace) {
	trace := new(CallTrace)
	return call.With(ctx, func(i *call.Info) { i.Trace = trace }), trace
}
