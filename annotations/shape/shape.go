// Package shape decides how values of a Go type are cached, keyed and stored
// as JSON, and refuses the types for which that would lose something.
//
// Value and Key build a tree of a type once; the emitters walk the tree and
// decide nothing.
package shape

import (
	"fmt"
	"go/types"
	"slices"
)

// A Kind is the way in which a type is taken apart.
type Kind int

// The kinds. Dynamic occurs only in keys; Any and Param only in values.
const (
	Basic     Kind = iota // a bool, number or string
	Bytes                 // a slice of bytes
	ByteArray             // an array of bytes
	Time                  // time.Time, or a type defined from it
	Pointer
	Slice
	Array
	Map
	Struct
	Marshaled // by its own methods, as Format says
	Any       // an empty interface that holds JSON-like values
	Param     // a type parameter, whose codec the constructor takes
	Dynamic   // keyed by looking at the value at run time
)

// A Format is a type's own way of marshalling itself.
type Format int

// The formats, best first. Gob is the binary form of the math/big types.
const (
	Protobuf Format = iota
	Binary
	Gob
	Text
	JSON
)

// A Shape is one node of a type's tree. The nodes of a recursive type form a cycle.
type Shape struct {
	Kind   Kind
	Type   types.Type
	Key    *Shape  // of a Map
	Elem   *Shape  // of a Pointer, Slice, Array or Map
	Fields []Field // of a Struct
	Format Format  // of a Marshaled type
	// Named is set for a defined type that generated code can spell.
	Named bool
	// Recursive is set on at least one node of every cycle, which is Named.
	Recursive bool
	// Secret is set in a key for a type named like a secret.
	Secret bool
}

// A Field is a struct field that holds state.
type Field struct {
	Name   string
	Shape  *Shape
	Secret bool // named like a secret
}

// An Error says which part of a type cannot be carried, and why.
type Error struct {
	Path   string // such as "User.Friends[].Conn"
	Reason string // such as "is a channel"
}

func (e *Error) Error() string { return e.Path + " " + e.Reason }

func refuse(path, format string, args ...any) error {
	return &Error{Path: path, Reason: fmt.Sprintf(format, args...)}
}

// Walk calls visit once for s and for each node below it.
func (s *Shape) Walk(visit func(*Shape)) {
	seen := map[*Shape]bool{nil: true}
	var walk func(*Shape)
	walk = func(s *Shape) {
		if seen[s] {
			return
		}
		seen[s] = true
		visit(s)
		walk(s.Key)
		walk(s.Elem)
		for _, f := range s.Fields {
			walk(f.Shape)
		}
	}
	walk(s)
}

// Has reports whether s or a node below it is of one of the kinds.
func (s *Shape) Has(kinds ...Kind) (found bool) {
	s.Walk(func(s *Shape) { found = found || slices.Contains(kinds, s.Kind) })
	return found
}

// Flat reports whether assignment copies a value entirely.
func (s *Shape) Flat() bool {
	return !s.Has(Bytes, Pointer, Slice, Map, Marshaled, Any, Param)
}

// Params returns the type parameters whose codecs s needs, in declared order.
func (s *Shape) Params() []*types.TypeParam {
	var params []*types.TypeParam
	s.Walk(func(s *Shape) {
		if p, ok := types.Unalias(s.Type).(*types.TypeParam); ok && s.Kind == Param && !slices.Contains(params, p) {
			params = append(params, p)
		}
	})
	slices.SortFunc(params, func(a, b *types.TypeParam) int { return a.Index() - b.Index() })
	return params
}

// BasicKind returns the kind of a Basic shape.
func (s *Shape) BasicKind() types.BasicKind { return s.Type.Underlying().(*types.Basic).Kind() }

// Len returns the length of an Array or ByteArray.
func (s *Shape) Len() int { return int(s.Type.Underlying().(*types.Array).Len()) }
