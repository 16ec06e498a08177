package writebehind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// View lays a queue's values over the source of a cached read. The cache loads
// through it, so a queued value is seen whatever becomes of its entry.
type View[K, V any] struct {
	queue *Queue
	cache cache.Source[K, V]
}

// NewView returns the view of a queue whose keys come from [Key], with the keys of m.
func NewView[K, V any](q *Queue, m *cache.Method[K, V]) *View[K, V] {
	return &View[K, V]{q, m.Source()}
}

// Key returns the key under which a queue orders the writes to k's entry.
func Key[K any](keys cache.Keys[K], k K) string { return string(keys.Key(make([]byte, 0, 64), k)) }

// Get returns the value last queued for k, or not-found after a queued delete.
// If nothing is queued, or Redis cannot tell, it calls load.
func (v *View[K, V]) Get(ctx context.Context, k K, load func(context.Context, K) (V, error)) (value V, err error) {
	if v.queue.flushing(ctx) {
		return load(ctx, k)
	}
	found, err := v.queue.lookups.Do(ctx, Key(v.cache.Keys(), k))
	if err != nil {
		if err = v.blind(ctx, err); err != nil {
			return value, err
		}
		defer v.cache.Withhold()
	}
	if found == "" {
		return load(ctx, k)
	}
	call.From(ctx).NoteQueued()
	value, deleted, err := v.parse(found)
	if deleted {
		err = v.cache.NotFound()
	}
	return value, err
}

// GetMany is [View.Get] for a batch read. load gets the ids for which nothing is queued.
func GetMany[ID comparable, E, K, V any](
	ctx context.Context, v *View[K, V], batch cache.Batch[ID, E, K, V], ids []ID,
	load func(context.Context, []ID) (map[ID]E, error),
) (map[ID]E, error) {
	if v.queue.flushing(ctx) {
		return load(ctx, ids)
	}
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = Key(v.cache.Keys(), batch.Key(id))
	}
	results := v.queue.lookups.DoAll(ctx, keys)
	if err := hub.FirstError(results); err != nil {
		if err = v.blind(ctx, err); err != nil {
			return nil, err
		}
		defer v.cache.Withhold()
	}
	queued, rest := map[ID]E{}, make([]ID, 0, len(ids))
	for i, result := range results {
		if result.Value == "" {
			rest = append(rest, ids[i])
		} else if value, deleted, err := v.parse(result.Value); err != nil {
			return nil, err
		} else if !deleted {
			queued[ids[i]] = batch.Unwrap(value)
		}
	}
	if len(rest) == len(ids) {
		return load(ctx, ids)
	}
	if len(rest) == 0 {
		call.From(ctx).NoteQueued()
		return queued, nil
	}
	loaded, err := load(ctx, rest)
	if err != nil {
		return nil, err
	}
	all := make(map[ID]E, len(loaded)+len(queued))
	maps.Copy(all, loaded)
	maps.Copy(all, queued)
	return all, nil
}

// blind returns nil if a read whose lookup failed may go to the source. What it
// finds there may be older than a queued value, and must not be cached.
func (v *View[K, V]) blind(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	v.queue.hub.Report(eventFailed, v.queue.name, err)
	if v.cache.Outage() == cache.OutageFail {
		return v.queue.wrap(err)
	}
	return nil
}

// parse reads an answer of lookup.lua.
func (v *View[K, V]) parse(found string) (value V, deleted bool, err error) {
	switch format, text, _ := strings.Cut(found, ":"); {
	case format != version:
		err = errors.New("its format is " + format)
	case text == "":
		return value, true, nil
	default:
		err = json.Unmarshal([]byte(text), &value)
	}
	if err != nil {
		var zero V
		return zero, false, v.queue.wrap(fmt.Errorf("the queued value cannot be read: %w", err))
	}
	return value, v.cache.Missing(value), nil
}

func (q *Queue) buildLookup(keys []string) hub.Command {
	command := q.begin(lookupScript, latestKey, len(keys))
	for i := range keys {
		command.Args = append(command.Args, &keys[i])
	}
	return command
}

// Keys yields the keys whose calls the sink may lack, dead letters included, some
// more than once. An error ends the sequence.
func (q *Queue) Keys(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if !q.scanQueued(ctx, yield) {
			return
		}
		for letter, err := range q.DeadLetters(ctx) {
			if !yield(letter.Key, err) || err != nil {
				return
			}
		}
		q.scanQueued(ctx, yield) // for the letters that were replayed meanwhile
	}
}

func (q *Queue) scanQueued(ctx context.Context, yield func(string, error) bool) (finished bool) {
	for cursor := "0"; ; {
		reply, err := q.run(ctx, keysScript, cursor)
		if err != nil {
			yield("", q.wrap(err))
			return false
		}
		for _, key := range reply[1:] {
			if !yield(key, nil) {
				return false
			}
		}
		if cursor = reply[0]; cursor == "0" {
			return true
		}
	}
}
