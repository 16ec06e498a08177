package readmodel

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const maxColumns = 1000 // a row's names and values must fit one Lua call

// Schema maps the struct T, whose rows have keys of type K, to a table.
type Schema[K comparable, T any] struct {
	// Table is the table that change capture reads, as "orders" or "shop.orders".
	Table string
	// Columns has one entry for each stored field.
	Columns []Column[T]
	// Key names the columns that identify a row.
	Key []string
	// SetKey puts a key in the fields of those columns.
	SetKey func(row *T, key K)
	// Version names the column that orders the states of a row, if there is one.
	Version string
	// Indexes names the columns by which rows can be listed.
	Indexes []string
}

// Column ties a field of T to a column, and to the hash field of the same name.
type Column[T any] struct {
	name, kind string
	nullable   bool
	format     func(b []byte, row *T) ([]byte, error)
	parse      func(text Value, row *T) error
	digits     func(b []byte, row *T) []byte
	copy       func(to, from *T)
	typed      any // the field's Kind[V]
}

// Field returns the column with this name, whose field get points to.
func Field[T, V any](name string, kind func() Kind[V], get func(*T) *V) Column[T] {
	k := kind()
	c := Column[T]{
		name: name, kind: k.name, nullable: k.nullable, typed: k,
		format: func(b []byte, row *T) ([]byte, error) { return k.format(b, get(row)) },
		parse:  func(text Value, row *T) error { return k.parse(text, get(row)) },
		copy:   func(to, from *T) { *get(to) = *get(from) },
	}
	if k.digits != nil {
		c.digits = func(b []byte, row *T) []byte { return k.digits(b, *get(row)) }
	}
	return c
}

// Optional is Field for a pointer, which is nil where the column is NULL.
func Optional[T, V any](name string, kind func() Kind[V], get func(*T) **V) Column[T] {
	return Field(name, func() Kind[*V] { return pointerTo(kind()) }, get)
}

// read sets the column's field in a row where it is still zero.
func (c *Column[T]) read(v Value, row *T) error {
	if v.Null {
		if c.nullable {
			return nil
		}
		return fmt.Errorf("column %s is NULL, which its field cannot hold; make the field a pointer or an sql.Null", c.name)
	}
	if err := c.parse(v, row); err != nil {
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			err = number.Err // the value itself stays out of logs
		}
		return fmt.Errorf("column %s does not fit its %s field: %w", c.name, c.kind, err)
	}
	return nil
}

// mapping is a checked Schema, with positions in place of names.
type mapping[T any] struct {
	table    string
	columns  []Column[T]
	names    []string
	key      []int
	version  int // -1 if there is none
	indexes  []int
	nullable bool // some column is
	flat     bool // a reply can give "" for a missing field, which is faster to read
}

func (s *Schema[K, T]) check() (m mapping[T], err error) {
	m = mapping[T]{table: s.Table, columns: slices.Clone(s.Columns), version: -1}
	for _, c := range s.Columns {
		if c.name == "" || slices.Contains(m.names, c.name) {
			return m, fmt.Errorf("the column name %q is empty or used twice", c.name)
		}
		m.names, m.nullable = append(m.names, c.name), m.nullable || c.nullable
	}
	switch {
	case len(s.Key) == 0 || s.SetKey == nil:
		return m, errors.New("the schema needs Key and SetKey")
	case len(m.names) > maxColumns:
		return m, fmt.Errorf("the schema has %d columns; the limit is %d", len(m.names), maxColumns)
	}
	m.flat = emptyMeansMissing(m.columns)
	if m.key, err = m.find(s.Key...); err != nil {
		return m, err
	}
	if m.indexes, err = m.find(s.Indexes...); err != nil || s.Version == "" {
		return m, err
	}
	if m.version = slices.Index(m.names, s.Version); m.version < 0 || m.columns[m.version].digits == nil {
		return m, fmt.Errorf("the version %q must be a column that holds an integer or a time", s.Version)
	}
	return m, nil
}

// emptyMeansMissing reports whether a row is the same, and still found, without its empty fields.
func emptyMeansMissing[T any](columns []Column[T]) (found bool) {
	for _, c := range columns {
		switch strings.TrimPrefix(c.kind, "*") {
		case "int", "float", "bool", "time", "json": // never empty
			found = found || !c.nullable
		default:
			if c.kind != "string" {
				return false
			}
		}
	}
	return found
}

func (m *mapping[T]) find(names ...string) (positions []int, err error) {
	for _, name := range names {
		i := slices.Index(m.names, name)
		if i < 0 {
			return nil, fmt.Errorf("%q is none of the columns %s", name, strings.Join(m.names, ", "))
		}
		positions = append(positions, i)
	}
	return positions, nil
}

func (m *mapping[T]) namesAt(positions []int) (names []string) {
	for _, i := range positions {
		names = append(names, m.names[i])
	}
	return names
}

// fingerprint changes when stored rows no longer have all that the mapping needs.
func (m *mapping[T]) fingerprint() string {
	var parts []string
	for i, c := range m.columns {
		parts = append(parts, fmt.Sprint(c.name, " ", c.kind, " ", slices.Index(m.key, i), i == m.version, slices.Contains(m.indexes, i)))
	}
	slices.Sort(parts)
	return strconv.FormatUint(xxhash.Sum64String(m.table+"\n"+strings.Join(parts, "\n")), 16)
}
