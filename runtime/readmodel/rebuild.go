package readmodel

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed scan.lua
	scanSource string
	scanScript = hub.NewScript(scanSource).Repeatable()
)

const scanPage = 4 * batchRows

// refill writes the rows that fill gives, and then deletes those that neither it
// nor a dual write gave in the meantime. Readers keep reading throughout.
func (s *session[K, T]) refill(ctx context.Context, sweep byte, fill func(context.Context, *queue[T]) error) error {
	if err := s.nextSync(ctx); err != nil {
		return err
	}
	if err := s.pump(ctx, false, fill); err != nil {
		return err
	}
	return s.sweep(ctx, sweep)
}

// nextSync makes every row unseen, so that its next write also restores its index entries.
func (s *session[K, T]) nextSync(ctx context.Context) error {
	if err := s.adopt(ctx); err != nil {
		return err
	}
	s.sync++
	return s.write(ctx, nil, true, "~sync", s.currentSync())
}

func (s *session[K, T]) currentSync() string { return string(appendDigits(nil, s.sync, syncLen)) }

// adopt gives records to the rows and index entries that have outlived their
// ledger, so that a sweep finds them. Such a ledger looks like a new one.
func (s *session[K, T]) adopt(ctx context.Context) error {
	scanned := map[*hub.Node]bool{}
	for _, p := range s.unsynced {
		err := s.walk(ctx, s.scanOf("zscan", p.index), func(page []string) error {
			var writes []write
			for pair := range slices.Chunk(page, 2) {
				w := s.mark(stateAdopt, idOfEntry(pair[0]))
				w.args[0] += pair[0] + "\n"
				writes = append(writes, w)
			}
			return s.write(ctx, writes, false)
		})
		if node := s.hub.Node(p.ledger); err == nil && !scanned[node] {
			scanned[node] = !node.StandsIn()
			err = s.adoptRowsBeside(ctx, p.ledger)
		}
		if err != nil {
			return err
		}
	}
	s.unsynced = nil
	return nil
}

// adoptRowsBeside is for rows that no index lists. It covers the master that has the key.
func (s *session[K, T]) adoptRowsBeside(ctx context.Context, key string) error {
	scan := func(cursor string) hub.Command {
		return scanScript.Command([]string{key}, cursor, "match", s.prefix+"*row:*", "count", scanPage)
	}
	return s.walk(ctx, scan, func(keys []string) error {
		var writes []write
		for _, key := range keys {
			if _, id, _ := strings.Cut(key[len(s.prefix):], "row:"); s.rowKey(id) == key {
				writes = append(writes, s.mark(stateAdopt, id))
			}
		}
		return s.write(ctx, writes, false)
	})
}

// sweep deletes the rows that the current sync has not seen.
func (s *session[K, T]) sweep(ctx context.Context, state byte) error {
	current := s.currentSync()
	for _, p := range s.partitions {
		err := s.walk(ctx, s.scanOf("hscan", p.ledger), func(page []string) error {
			return s.remove(ctx, s.markLive(state, page, current))
		})
		if err != nil {
			return err
		}
	}
	// A partition that was lost meanwhile had nothing to sweep, but refuses this step.
	return s.write(ctx, nil, true)
}

// markLive marks the live rows among a ledger's fields and values, but for those that the given sync saw.
func (l *layout) markLive(state byte, page []string, sync string) (writes []write) {
	for pair := range slices.Chunk(page, 2) {
		id, record := pair[0], pair[1]
		if !strings.HasPrefix(id, "~") && len(record) > syncLen && isLive(record[syncLen]) && record[:syncLen] != sync {
			writes = append(writes, l.mark(state, id))
		}
	}
	return writes
}

// remove makes writes that delete rows, with their evictions.
func (s *session[K, T]) remove(ctx context.Context, writes []write) error {
	changes := make([]change[T], len(writes))
	for i, w := range writes {
		changes[i].write = w
	}
	return s.apply(ctx, changes)
}

func (s *Store[K, T]) scanOf(name, key string) func(cursor string) hub.Command {
	return func(cursor string) hub.Command { return s.query(name, key, cursor, "count", scanPage) }
}

// walk gives visit each page of a command of the SCAN family.
func (s *session[K, T]) walk(ctx context.Context, query func(cursor string) hub.Command, visit func(page []string) error) error {
	for cursor := "0"; ; {
		var reply hub.Reply
		err := s.persist(ctx, func() (err error) {
			reply, err = s.hub.Do(ctx, query(cursor))
			return err
		})
		if err != nil {
			return err
		}
		var page []string
		cursor, page = readScan(reply)
		if err := visit(page); err != nil || cursor == "0" {
			return err
		}
	}
}

func readScan(reply hub.Reply) (cursor string, page []string) {
	parts, _ := reply.Value.([]any)
	if len(parts) != 2 {
		return "0", nil
	}
	cursor, _ = parts[0].(string)
	items, _ := parts[1].([]any)
	page = make([]string, len(items))
	for i, item := range items {
		page[i], _ = item.(string)
	}
	return cursor, page
}
