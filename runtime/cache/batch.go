package cache

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

// Batch relates a read of many ids, which returns a map of E, to the cached read of one.
type Batch[ID comparable, E, K, V any] struct {
	// Key returns the single read's arguments for an id.
	Key func(id ID) K
	// Wrap returns what the single read would have for a found element.
	Wrap func(e E) V
	// Unwrap is the inverse of Wrap.
	Unwrap func(v V) E
}

// Same is the Key, Wrap or Unwrap of a batch that needs no conversion.
func Same[T any](v T) T { return v }

// GetMany returns the found results for ids from m's entries, and calls load
// once for those that are missing. Only if another caller was loading some of
// them, and failed, is load called again. Ids that load leaves out are cached
// as not found.
func GetMany[ID comparable, E, K, V any](
	ctx context.Context, m *Method[K, V], batch Batch[ID, E, K, V], ids []ID,
	load func(ctx context.Context, missing []ID) (map[ID]E, error),
) (map[ID]E, error) {
	info := call.From(ctx)
	distinct, lookups, ok := locateAll(ctx, m, batch.Key, ids)
	if !ok {
		defer info.Record(call.Inner)
		return load(ctx, ids)
	}
	idOf := func() map[*lookup[K, V]]ID {
		byLookup := make(map[*lookup[K, V]]ID, len(lookups))
		for i, l := range lookups {
			byLookup[l] = distinct[i]
		}
		return byLookup
	}
	m.read(ctx, lookups)
	err := m.resolve(ctx, lookups, func(ctx context.Context, loading []*lookup[K, V]) error {
		byLookup, missing := idOf(), make([]ID, len(loading))
		for i, l := range loading {
			missing[i] = byLookup[l]
		}
		loaded, err := load(ctx, missing)
		for _, l := range loading {
			e, found := loaded[byLookup[l]]
			if l.omitted = !found; found {
				l.value = batch.Wrap(e)
				// A nil element is as good as none, and the single read has its own way to say so.
				l.omitted = m.spec.Missing != nil && m.spec.Missing(l.value)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	found, source := make(map[ID]E, len(lookups)), call.Local
	for i, l := range lookups {
		if l.err != nil {
			return nil, l.err // the failure of a load that this call shared
		}
		if !m.notFound(l) {
			found[distinct[i]] = batch.Unwrap(l.value)
		}
		if source != call.Inner && l.source != call.Local {
			source = l.source
		}
	}
	info.Record(source)
	return found, nil
}

// locateAll returns the distinct ids and their lookups, some answered by the
// local tier. It is false if the call must bypass the cache.
func locateAll[ID comparable, K, V any](ctx context.Context, m *Method[K, V], keyOf func(ID) K, ids []ID) ([]ID, []*lookup[K, V], bool) {
	if bypasses(call.From(ctx)) {
		return nil, nil, false
	}
	distinct, lookups := make([]ID, 0, len(ids)), make([]*lookup[K, V], 0, len(ids))
	seen, backing := make(map[ID]struct{}, len(ids)), make([]lookup[K, V], len(ids))
	for i, id := range ids {
		if seen[id] = struct{}{}; len(seen) == len(distinct) {
			continue
		}
		l := &backing[i]
		l.k, l.batch = keyOf(id), true
		if !m.answerLocally(ctx, l) && !m.locate(ctx, l) {
			return nil, nil, false
		}
		distinct, lookups = append(distinct, id), append(lookups, l)
	}
	return distinct, lookups, true
}
