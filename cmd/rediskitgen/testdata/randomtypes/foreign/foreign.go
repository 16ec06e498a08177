// Package foreign has types that another package can reach only in part.
package foreign

import "time"

// Open shows all of its state, but through types that have no name outside.
type Open struct {
	base
	Kind  kind
	Items []item
	ByKey map[kind]*item
}

type (
	kind int16
	base struct{ Created time.Time }
	item struct{ Name string }
)

// Sealed shows its state only as text.
type Sealed struct{ text string }

func (s Sealed) MarshalText() ([]byte, error) { return []byte(s.text), nil }

func (s *Sealed) UnmarshalText(text []byte) error {
	s.text = string(text)
	return nil
}

// Page is generic and recursive.
type Page[T any] struct {
	Items []T
	Next  *Page[T]
}
