package readmodel

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed master.lua
	masterSource string
	masterScript = hub.NewScript(masterSource).Repeatable()
)

// Get returns the row with this key, or ErrNotFound.
func (s *Store[K, T]) Get(ctx context.Context, key K) (T, error) {
	span := s.meters.get.Begin(ctx)
	row, err := s.get(span.Context, key)
	span.End(hub.OutcomeOfLookup(err, ErrNotFound))
	return row, err
}

func (s *Store[K, T]) get(ctx context.Context, key K) (T, error) {
	var zero T
	row := new(T)
	id, err := s.idOf(key, row)
	if err != nil {
		return zero, s.wrap(err)
	}
	reply, err := s.hub.Do(ctx, s.rowQuery(id))
	if err != nil {
		return zero, s.wrap(err)
	}
	*row = zero // the caller's key may hold pointers
	switch found, err := s.decode(reply, row); {
	case err != nil:
		return zero, s.wrap(err)
	case !found:
		return zero, ErrNotFound
	}
	return *row, nil
}

// GetMany returns the rows with these keys, leaving out those that are missing.
func (s *Store[K, T]) GetMany(ctx context.Context, keys []K) (map[K]T, error) {
	ids, scratch := make([]string, len(keys)), new(T)
	for i, key := range keys {
		var err error
		if ids[i], err = s.idOf(key, scratch); err != nil {
			return nil, s.wrap(err)
		}
	}
	span := s.meters.getMany.Begin(ctx)
	rows, err := s.fetch(span.Context, ids)
	span.End(hub.OutcomeOf(err))
	if err != nil {
		return nil, s.wrap(err)
	}
	found := make(map[K]T, len(keys))
	for i, row := range rows {
		if row != nil {
			found[keys[i]] = *row
		}
	}
	return found, nil
}

func (s *Store[K, T]) idOf(key K, scratch *T) (string, error) {
	s.setKey(scratch, key)
	e := encoders.Get().(*encoder)
	defer e.release()
	var err error
	e.text, err = s.appendID(e.text, scratch)
	return string(e.text), err
}

// fetch returns the row of each id, or nil. A row that cannot be decoded is an
// error, which leaves the other rows good.
func (s *Store[K, T]) fetch(ctx context.Context, ids []string) ([]*T, error) {
	const rowsPerTrip = 1024 // so that a long list stays inside the Kit's timeout
	rows, backing := make([]*T, len(ids)), make([]T, len(ids))
	var undecodable error
	for from := 0; from < len(ids); from += rowsPerTrip {
		queries := make([]hub.Command, min(rowsPerTrip, len(ids)-from))
		for i := range queries {
			queries[i] = s.rowQuery(ids[from+i])
		}
		for i, result := range s.hub.DoAll(ctx, queries) {
			if result.Err != nil && redis.HasErrorPrefix(result.Err, "WRONGTYPE") {
				undecodable = result.Err
				continue
			}
			if result.Err != nil {
				return nil, result.Err
			}
			if found, err := s.decode(result.Value, &backing[from+i]); err != nil {
				undecodable = err
			} else if found {
				rows[from+i] = &backing[from+i]
			}
		}
	}
	return rows, undecodable
}

func (s *Store[K, T]) rowQuery(id string) hub.Command {
	query := s.query("hmget", s.rowKey(id), len(s.names))
	for i := range s.names {
		query.Args = append(query.Args, &s.names[i])
	}
	return query
}

// query starts a read that sees every finished write, with room for more arguments.
func (s *Store[K, T]) query(name any, key string, more int) hub.Command {
	if s.hub.ReadsReplicas() {
		return masterScript.Command([]string{key}, name)
	}
	return hub.Command{Key: key, Args: append(make([]any, 0, 2+more), name, key), Repeatable: true}
}

// decode fills a zero row from the reply to rowQuery. A field that the hash lacks stays zero.
func (m *mapping[T]) decode(reply hub.Reply, row *T) (found bool, err error) {
	values, _ := reply.Value.([]any)
	if len(values) != len(m.columns) {
		return false, fmt.Errorf("HMGET answered with %d values for %d fields", len(values), len(m.columns))
	}
	for i, value := range values {
		if text, ok := value.(string); ok {
			found = true
			if err := m.columns[i].read(Value{Text: text}, row); err != nil {
				return false, err
			}
		}
	}
	return found, nil
}
