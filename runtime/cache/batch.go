package cache

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/observe"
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

// collect returns an empty result, and a function that adds a value to it unless that means not-found.
func (b Batch[ID, E, K, V]) collect(m *Method[K, V], size int) (results map[ID]E, keep func(ID, V)) {
	results = make(map[ID]E, size)
	return results, func(id ID, value V) {
		if !m.spec.missing(value) {
			results[id] = b.Unwrap(value)
		}
	}
}

// GetMany returns the found results for ids from m's entries, and calls load
// once for those that are missing. Only if another caller was loading some of
// them, and failed, is load called again. Ids that load leaves out are cached
// as not found.
func GetMany[ID comparable, E, K, V any](
	ctx context.Context, m *Method[K, V], batch Batch[ID, E, K, V], ids []ID,
	load func(ctx context.Context, missing []ID) (map[ID]E, error),
) (results map[ID]E, err error) {
	m.engine.meters.getMany.Run(ctx, func(ctx context.Context) observe.Outcome {
		var source call.Source
		results, source, err = getMany(ctx, m, batch, ids, func(ctx context.Context, missing []ID) (loaded map[ID]E, err error) {
			err = m.engine.meters.load.Do(ctx, func(ctx context.Context) (err error) {
				loaded, err = load(ctx, missing)
				return err
			})
			return loaded, err
		})
		return m.engine.readOutcome(ctx, source, err)
	})
	return results, err
}

func getMany[ID comparable, E, K, V any](
	ctx context.Context, m *Method[K, V], batch Batch[ID, E, K, V], ids []ID,
	load func(ctx context.Context, missing []ID) (map[ID]E, error),
) (map[ID]E, call.Source, error) {
	info := call.From(ctx)
	results, keep := batch.collect(m, len(ids))
	lookups, ok := locateAll(ctx, m, batch.Key, ids, keep)
	if !ok {
		defer info.Record(call.Inner)
		loaded, err := load(ctx, ids)
		return loaded, call.Inner, err
	}

	m.engine.read(ctx, lookups)
	err := m.engine.resolve(ctx, lookups, func(ctx context.Context, loading []*lookup) error {
		missing := make([]ID, len(loading))
		for i, l := range loading {
			missing[i] = ids[l.index]
		}
		loaded, err := load(ctx, missing)
		if err != nil {
			return err
		}
		for _, l := range loading {
			id := ids[l.index]
			e, found := loaded[id]
			// A nil element is as good as none, and the single read has its own way to say so.
			if l.omitted = !found || m.spec.missing(batch.Wrap(e)); !l.omitted {
				results[id] = e
				m.appraise(batch.Key(id), batch.Wrap(e), l)
			}
		}
		return nil
	}, func(l *lookup) {
		var value V
		if m.decode(l, &value); l.state == answered {
			keep(ids[l.index], value)
		}
	})
	if err != nil {
		return nil, call.Unknown, err
	}

	source := call.Local
	for _, l := range lookups {
		if l.err != nil {
			return nil, call.Unknown, l.err // the failure of a load that this call shared
		}
		if m.keepLocally(batch.Key(ids[l.index]), l); source != call.Inner {
			source = l.source
		}
	}
	info.Record(source)
	return results, source, nil
}

// StaleMany is [Method.Stale] for a batch. It answers for all of the ids or for
// none, since one that is left out means not found.
func StaleMany[ID comparable, E, K, V any](ctx context.Context, m *Method[K, V], batch Batch[ID, E, K, V], ids []ID) (map[ID]E, bool) {
	results, keep := batch.collect(m, len(ids))
	lookups, ok := locateAll(ctx, m, batch.Key, ids, keep)
	if !ok {
		return nil, false
	}
	for _, l := range lookups {
		l.stale = true
	}
	m.engine.read(ctx, lookups)
	for _, l := range lookups {
		if l.state == found {
			var value V
			m.decode(l, &value)
			keep(ids[l.index], value)
		}
		if l.state != answered {
			return nil, false
		}
	}
	return results, true
}

// locateAll gives keep the values that the local tier has, and returns a lookup
// for each other id, once. It is false if the call must bypass the cache.
func locateAll[ID comparable, K, V any](ctx context.Context, m *Method[K, V], keyOf func(ID) K, ids []ID, keep func(ID, V)) ([]*lookup, bool) {
	if bypasses(call.From(ctx)) {
		return nil, false
	}
	var lookups []*lookup
	var spare []lookup
	seen := make(map[ID]struct{}, len(ids))
	for i, id := range ids {
		before := len(seen)
		if seen[id] = struct{}{}; len(seen) == before {
			continue
		}
		k := keyOf(id)
		if kept := m.fromLocal(ctx, k); kept != nil {
			if kept.form == formValue {
				keep(id, m.spec.Codec.Clone(kept.value))
			}
			continue
		}
		if lookups == nil {
			lookups, spare = make([]*lookup, 0, len(ids)-i), make([]lookup, len(ids)-i)
		}
		l := &spare[len(lookups)]
		if l.index, l.batch = i, true; !m.locate(ctx, k, l) {
			return nil, false
		}
		lookups = append(lookups, l)
	}
	return lookups, true
}
