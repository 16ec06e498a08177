package readmodel

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	// DefaultLimit is the size of a page that names none.
	DefaultLimit = 100
	// MaxLimit is the size of the largest page.
	MaxLimit = 10_000
)

// ErrPage matches the error for a Page with a malformed cursor or a limit out of range.
var ErrPage = errors.New("bad page")

// Page selects a part of a list, which is in the order of the rows' keys.
type Page struct {
	// After is the cursor that came with the page before, or "" for the first page.
	After string
	// Limit is the most rows to return. Zero is DefaultLimit.
	Limit int
	// Descending lists the highest keys first.
	Descending bool
}

// List returns a page of the rows whose indexed column holds value, and the
// cursor of the next page, which is "" after the last. A cursor is safe in a URL.
func List[K comparable, T, V any](ctx context.Context, s *Store[K, T], column string, value V, page Page) (rows []T, next string, err error) {
	i := slices.Index(s.names, column)
	if !slices.Contains(s.indexes, i) {
		return nil, "", s.wrap(fmt.Errorf("column %q has no index", column))
	}
	kind, ok := s.columns[i].typed.(Kind[V])
	if !ok {
		return nil, "", s.wrap(fmt.Errorf("column %s does not hold a %T", column, value))
	}
	prefix, err := appendEntryPrefix(nil, column, func(b []byte) ([]byte, error) { return kind.format(b, &value) })
	if err != nil {
		return nil, "", s.wrap(err)
	}
	l := listing[K, T]{Store: s, column: i, prefix: string(prefix), descending: page.Descending}
	span := s.meters.list.Begin(ctx)
	rows, next, err = l.page(span.Context, page)
	span.End(hub.OutcomeOf(err))
	return rows, next, s.wrap(err)
}

// listing walks the index entries of one value.
type listing[K comparable, T any] struct {
	*Store[K, T]
	column     int
	prefix     string
	descending bool
	last       string // the last entry passed
}

func (l *listing[K, T]) page(ctx context.Context, page Page) (rows []T, next string, err error) {
	limit := cmp.Or(page.Limit, DefaultLimit)
	if limit < 0 || limit > MaxLimit {
		return nil, "", fmt.Errorf("%w: the limit is %d; it must be from 1 to %d", ErrPage, limit, MaxLimit)
	}
	if page.After != "" {
		place, err := base64.RawURLEncoding.DecodeString(page.After)
		if err != nil || strings.Count(string(place), " ") != 1 {
			return nil, "", fmt.Errorf("%w: After is not a cursor that a page gave", ErrPage)
		}
		l.last = l.prefix + string(place)
	}
	for more := true; more; {
		if len(rows) == limit {
			return rows, base64.RawURLEncoding.EncodeToString([]byte(l.last[len(l.prefix):])), nil
		}
		var entries []string
		if entries, more, err = l.advance(ctx, limit-len(rows)); err != nil {
			return nil, "", err
		}
		if rows, err = l.appendRows(ctx, rows, entries); err != nil {
			return nil, "", err
		}
	}
	return rows, "", nil
}

// advance returns at most n further entries, and whether any lie beyond them.
func (l *listing[K, T]) advance(ctx context.Context, n int) (entries []string, more bool, err error) {
	// Rows are spread evenly, so a few times its share is nearly always all that a partition has in the page.
	each := min(n, 3*n/len(l.partitions)+8) + 1
	entries = make([]string, 0, min(n, DefaultLimit)+1)
	var cutOff []string // the last entry of each partition that may have further ones
	for _, result := range l.hub.DoAll(ctx, l.rangeQueries(each)) {
		if result.Err != nil {
			return nil, false, result.Err
		}
		found := result.Value.Strings
		if entries = append(entries, found...); len(found) == each {
			cutOff = append(cutOff, found[each-1])
		}
	}
	slices.SortFunc(entries, l.compare)
	if len(cutOff) > 0 {
		n = min(n, slices.Index(entries, slices.MinFunc(cutOff, l.compare)))
	}
	if more = len(entries) > n; more {
		entries = entries[:n]
		l.last = entries[n-1]
	}
	return entries, more, nil
}

func (l *listing[K, T]) compare(a, b string) int {
	if l.descending {
		return strings.Compare(b, a)
	}
	return strings.Compare(a, b)
}

func (l *listing[K, T]) rangeQueries(count int) []hub.Command {
	name, from, to := any("zrangebylex"), l.prefix, l.prefix[:len(l.prefix)-1]+"!"
	if l.descending {
		name, from, to = "zrevrangebylex", to, from
	}
	args := []any{"(" + cmp.Or(l.last, from), "(" + to, "limit", 0, count}
	queries := make([]hub.Command, len(l.partitions))
	for i := range queries {
		queries[i] = l.query(name, l.partitions[i].index, args...)
		queries[i].Flat = true
	}
	return queries
}

// appendRows leaves out the rows that changed after their entries were read.
func (l *listing[K, T]) appendRows(ctx context.Context, rows []T, entries []string) ([]T, error) {
	ids := entries // which are not needed again
	for i, entry := range entries {
		ids[i] = idOfEntry(entry)
	}
	rows = slices.Grow(rows, len(ids))
	spare := rows[len(rows):][:len(ids)]
	clear(spare)
	found, err := l.fetch(ctx, ids, spare)
	if err != nil {
		return nil, err
	}
	prefix := make([]byte, 0, 2*len(l.prefix))
	for _, row := range found {
		if row == nil {
			continue
		}
		if prefix, err = l.appendEntryPrefixOf(prefix[:0], l.column, row); err != nil {
			return nil, err
		}
		if string(prefix) == l.prefix {
			rows = append(rows, *row)
		}
	}
	return rows, nil
}

func (m *mapping[T]) appendEntryPrefixOf(b []byte, column int, row *T) ([]byte, error) {
	return appendEntryPrefix(b, m.names[column], func(b []byte) ([]byte, error) { return m.columns[column].format(b, row) })
}
