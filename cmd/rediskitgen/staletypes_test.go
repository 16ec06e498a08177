package main

import (
	"strings"
	"testing"
)

func TestAChangedValueDoesNotCompile(t *testing.T) {
	// Each marked type is reached in another way, and gains a field.
	const source = `package svc

type (
	Result      struct{ Nested map[string][]*Nested; Level Level; Alias Alias /*+*/ }
	Nested      struct{ hidden int /*+*/ }
	Alias       = struct{ A int /*+*/ }
	Page[T any] struct{ Items []T /*+*/ }
	Filter      struct{ And []Filter /*+*/ }
	AsJSON      struct{ A int /*+*/ }
	Level       int8
)

type Repo[T any] interface {
	//redis:cache
	Get(f Filter) (Result, Page[T], error)
	//redis:cache codec=json
	List() ([]AsJSON, error)
}
`
	s := newService(t, "-- repo.go --\n"+source)
	s.useCheckout()
	s.run(exitOK, "")
	if out, err := s.exec(nil, "go", "build", "."); err != nil {
		t.Fatal(out)
	}
	s.write("repo.go", strings.NewReplacer("/*+*/", "; Added bool", "int8", "int64").Replace(source))
	out, _ := s.exec(nil, "go", "build", "-gcflags=-e", ".")
	for _, name := range []string{"Result", "Nested", "Alias", "Page[T]", "Filter", "AsJSON", "Level"} {
		if !strings.Contains(out, "cannot convert (*"+name+")(nil)") {
			t.Errorf("nothing guards %s:\n%s", name, out)
		}
	}
}
