package templates

import (
	"go/token"
	"go/types"
	"strconv"
)

// A scope hands out identifiers that differ from each other and from those of
// the scopes round it.
//
// Imports and the package's own declarations need no care from emitters, as
// long as they are written with jen.Qual: [file.render] names the imports last,
// and renames any local that would hide a declaration.
type scope struct {
	outer func(name string) bool
	taken map[string]bool
}

func newScope(outer func(string) bool) *scope {
	return &scope{outer: outer, taken: map[string]bool{}}
}

func (s *scope) child() *scope { return newScope(s.has) }

func (s *scope) has(name string) bool {
	return s.taken[name] || s.outer != nil && s.outer(name)
}

// name takes and returns want, with a number added if it is not free.
func (s *scope) name(want string) string {
	name := want
	for n := 2; s.has(name) || token.IsKeyword(name) || types.Universe.Lookup(name) != nil; n++ {
		name = want + strconv.Itoa(n)
	}
	s.taken[name] = true
	return name
}
