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
	reply, err := s.hub.Do(ctx, s.rowQueries([]string{id})[0])
	if err != nil {
		return zero, s.wrap(err)
	}
	*row = zero // the caller's key may hold pointers
	switch found, err := s.decode(&reply, row); {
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
	rows, err := s.fetch(span.Context, ids, make([]T, len(ids)))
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

// fetch returns the row of each id, or nil. The rows lie in backing, which has a zero
// one for each id. A row that cannot be decoded is an error, which leaves the others good.
func (s *Store[K, T]) fetch(ctx context.Context, ids []string, backing []T) ([]*T, error) {
	const rowsPerTrip = 1024 // so that a long list stays inside the Kit's timeout
	rows := make([]*T, len(ids))
	var undecodable error
	for from := 0; from < len(ids); from += rowsPerTrip {
		results := s.hub.DoAll(ctx, s.rowQueries(ids[from:min(from+rowsPerTrip, len(ids))]))
		for i := range results {
			if err := results[i].Err; err != nil {
				if undecodable = err; !redis.HasErrorPrefix(err, "WRONGTYPE") {
					return nil, err
				}
			} else if found, err := s.decode(&results[i].Value, &backing[from+i]); err != nil {
				undecodable = err
			} else if found {
				rows[from+i] = &backing[from+i]
			}
		}
	}
	return rows, undecodable
}

// rowQueries returns an HMGET for each id. Their keys share one allocation, and their arguments another.
func (s *Store[K, T]) rowQueries(ids []string) []hub.Command {
	e := encoders.Get().(*encoder)
	defer e.release()
	for _, id := range ids {
		e.text = append(append(e.text, s.partitions[s.partitionOf(id)].rows...), id...)
		e.cut()
	}
	keys, start, width := string(e.text), 0, 2+len(s.names)
	queries, args := make([]hub.Command, len(ids)), make([]any, len(ids)*width)
	for i, end := range e.ends {
		query := &queries[i]
		query.Key, query.Args, query.Repeatable, start = keys[start:end], args[i*width:(i+1)*width], true, end
		query.Args[0], query.Args[1] = "hmget", &query.Key
		for c := range s.names {
			query.Args[2+c] = &s.names[c]
		}
		if s.hub.ReadsReplicas() {
			*query = s.query("hmget", query.Key, query.Args[2:]...)
		}
		query.Flat = s.flat
	}
	return queries
}

// query returns a read that sees every finished write.
func (s *Store[K, T]) query(name any, key string, args ...any) hub.Command {
	c := hub.Command{Key: key, Repeatable: true}
	if s.hub.ReadsReplicas() {
		c = masterScript.Command([]string{key}, name)
	} else {
		c.Args = append(make([]any, 0, 2+len(args)), name, key)
	}
	c.Args = append(c.Args, args...)
	return c
}

// decode fills a zero row from the reply to its HMGET. A field that the hash lacks stays zero.
func (m *mapping[T]) decode(reply *hub.Reply, row *T) (found bool, err error) {
	values, _ := reply.Value.([]any)
	if n := len(values) + len(reply.Strings); n != len(m.columns) {
		return false, fmt.Errorf("HMGET answered with %d values for %d fields", n, len(m.columns))
	}
	for i := range m.columns {
		var text string
		var present bool
		if m.flat {
			text, present = reply.Strings[i], reply.Strings[i] != ""
		} else {
			text, present = values[i].(string)
		}
		if present {
			found = true
			if err := m.columns[i].read(Value{Text: text}, row); err != nil {
				return false, err
			}
		}
	}
	return found, nil
}
