package readmodel

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Versioned is a read model whose rows have a version of type V, so that any
// instance can write them, in any order.
type Versioned[K comparable, T, V any] struct {
	*Store[K, T]
	digits  func([]byte, V) []byte
	writes  *hub.Batcher[write, struct{}]
	effects *effect.Runner
}

// NewVersioned is [New] for a schema with a Version column of type V.
func NewVersioned[V any, K comparable, T any](kit *rediskit.Kit, name string, cfg Config, schema Schema[K, T]) (*Versioned[K, T, V], error) {
	s, err := New(kit, name, cfg, schema)
	if err != nil {
		return nil, err
	}
	var kind Kind[V]
	if s.version >= 0 {
		kind, _ = s.columns[s.version].typed.(Kind[V])
	}
	if kind.digits == nil {
		return nil, s.wrap(fmt.Errorf("the schema needs a Version column of type %T", *new(V)))
	}
	merge := hub.Merge[write, struct{}]{
		Key:   func(w *write) string { return w.key },
		Size:  func(w *write) int { return w.size },
		Build: func(writes []write) hub.Command { return s.writeCommand(writes[0].partition, nil, writes) },
		Read:  func(hub.Reply, []write, []struct{}) error { return nil },
	}
	if s.hub.OnRing() {
		merge.Max = 1 // a Ring's batches are by shard, and so mix partitions
	}
	return &Versioned[K, T, V]{Store: s, digits: kind.digits, writes: hub.NewBatcher(s.hub, merge), effects: effect.Of(s.hub)}, nil
}

// Apply stores the row, unless the model has a newer version of it or has seen
// it deleted at this version or a later one. That is no error.
func (v *Versioned[K, T, V]) Apply(ctx context.Context, row T) error {
	w, err := v.encode(statePut, &row)
	if err == nil {
		err = sendOne(ctx, v.meters.apply, v.writes, w)
	}
	return v.wrap(err)
}

// ApplyMany applies each row. After an error some of them may have been applied.
func (v *Versioned[K, T, V]) ApplyMany(ctx context.Context, rows []T) error {
	writes, err := v.encodeAll(rows)
	if err != nil {
		return v.wrap(err)
	}
	return v.meters.apply.Do(ctx, func(ctx context.Context) error { return v.send(ctx, writes) })
}

// Delete removes the row, unless the model has a newer version of it. From then
// on only a version above the given one is applied.
func (v *Versioned[K, T, V]) Delete(ctx context.Context, key K, version V) error {
	w, err := v.encodeDelete(key, version)
	if err == nil {
		err = sendOne(ctx, v.meters.delete, v.writes, w)
	}
	return v.wrap(err)
}

func (v *Versioned[K, T, V]) encodeAll(rows []T) (writes []write, err error) {
	writes = make([]write, len(rows))
	for i := range rows {
		if writes[i], err = v.encode(statePut, &rows[i]); err != nil {
			return nil, err
		}
	}
	return writes, nil
}

func (v *Versioned[K, T, V]) encodeDelete(key K, version V) (write, error) {
	id, err := v.idOf(key, new(T))
	w := v.mark(stateDelete, id)
	w.args[0] = string(v.digits([]byte{stateDelete}, version))
	return w, err
}

func (v *Versioned[K, T, V]) send(ctx context.Context, writes []write) error {
	for len(writes) > 0 { // in parts, so that each stays inside the Kit's timeout
		n, size := 0, 0
		for ; n < len(writes) && n < batchRows && size < batchBytes; n++ {
			size += writes[n].size
		}
		if err := hub.FirstError(v.writes.DoAll(ctx, writes[:n])); err != nil {
			return v.wrap(err)
		}
		writes = writes[n:]
	}
	return nil
}
