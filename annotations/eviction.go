package annotations

import (
	"cmp"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// An Eviction is a [Target] among the entries of a cached read.
type Eviction struct {
	*Target
	Cache *Cache
	// Pattern is one of Cache.Patterns, or nil if the target gives the whole key.
	Pattern *Pattern
}

// A Pattern groups the entries of a read that agree in some parts of their key.
type Pattern struct {
	// Name is made of positions, so that builds agree on it when a parameter is renamed.
	Name  string
	Parts []*KeyExpr // in the scope of the read; none matches every entry
}

// cacheOf returns the line that caches m, or reports at pos that there is none.
func (d *Directive) cacheOf(m *Method, pos token.Pos) *Cache {
	line := Named(m.Directives, "cache")
	switch batch := Find[*CacheBatch](m.Directives); {
	case CacheOf(m) != nil:
		return CacheOf(m)
	case line != nil && line.Spec == nil: // it has an error of its own
	case batch != nil:
		d.ErrorAt(pos, "%s has no entries of its own; name %s, whose entries it shares", m.Name, batch.Getter.Name)
	default:
		d.ErrorAt(pos, "%s is not a cached read; put //redis:cache on it, or name another method", m.Name)
	}
	return nil
}

// link finds the entries that the target names, and reports whether it could.
func (e *Eviction) link(d *Directive) bool {
	if e.Cache = d.cacheOf(e.Method, e.Pos); e.Cache == nil || !e.reachable(d) {
		return false
	}
	for i, v := range e.Method.Args {
		if !slices.Contains(e.Cache.Keyed, v) && !e.Cache.Needs(v) {
			e.Args[i] = &Argument{Name: v.Name, Type: v.Type} // the entry does not depend on it
		}
	}
	given, exact := e.givenParts()
	// Interfaces that embed the read share its entries, so all must tag them alike.
	for _, iface := range d.Package.Interfaces {
		m := iface.Method(e.Method.Name)
		if m == nil || m.origin != e.Method.origin || CacheOf(m) == nil {
			continue
		}
		CacheOf(m).noteEviction(d.Method.String() + ": " + e.Text)
		if exact {
			continue
		}
		if pattern := CacheOf(m).pattern(given); m == e.Method {
			e.Pattern = pattern
		}
	}
	return true
}

func (e *Eviction) reachable(d *Directive) bool {
	other := e.Method.Interface
	switch {
	case other == d.Interface:
		return true
	case other.TypeParams != nil:
		d.ErrorAt(e.Pos, "%s is generic, so another interface cannot name its entries; use tags=", other.Name)
	case other.Constraint != "" && other.Constraint != d.Interface.Constraint:
		d.ErrorAt(e.Pos, "%s is built only for %s; use tags=", other.Name, other.Constraint)
	default:
		return true
	}
	return false
}

// A givenPart is a part of a read's key, or a field of it, that a target fixes.
type givenPart struct {
	index int
	path  string // such as ".Filter.Owner"
}

func (e *Eviction) givenParts() (given []givenPart, exact bool) {
	exact = true
	for i, part := range e.Cache.Parts {
		switch v := part.Var(); {
		case v != nil && !e.argument(v).fixes(part.Shape):
			exact = false
			for _, path := range e.argument(v).paths("") {
				given = append(given, givenPart{i, path})
			}
		case v != nil || e.determines(part.Code):
			given = append(given, givenPart{index: i})
		default:
			exact = false
		}
	}
	return given, exact
}

func (e *Eviction) argument(v *Var) *Argument { return e.Args[slices.Index(e.Method.Args, v)] }

var selectors = regexp.MustCompile(`^(?:\.` + identifier + `)*`)

// determines reports whether the target gives all that an expression of key= reads.
func (e *Eviction) determines(code Code) bool {
	for i, f := range code {
		if f.Var == nil {
			continue
		}
		a, path := e.argument(f.Var), ""
		if i+1 < len(code) {
			path = selectors.FindString(code[i+1].Text)
		}
		for _, name := range strings.Split(path, ".")[1:] {
			if a != nil && a.Value == nil {
				a = a.field(name)
			}
		}
		if a == nil || a.Value == nil {
			return false
		}
	}
	return true
}

func (a *Argument) field(name string) *Argument {
	if i := slices.IndexFunc(a.Fields, func(f *Argument) bool { return f.Name == name }); i >= 0 {
		return a.Fields[i]
	}
	return nil
}

// fixes reports whether a leaves nothing open in a value of shape s.
func (a *Argument) fixes(s *shape.Shape) bool {
	if a == nil || a.Value != nil || a.IsAny() {
		return a != nil && a.Value != nil
	}
	if s.Kind == shape.Pointer {
		s = s.Elem
	}
	return s.Kind == shape.Struct && !slices.ContainsFunc(s.Fields, func(f shape.Field) bool { return !a.field(f.Name).fixes(f.Shape) })
}

// paths lists, sorted, the fields to which a gives a value.
func (a *Argument) paths(prefix string) []string {
	if a.Value != nil {
		return []string{prefix}
	}
	var paths []string
	for _, f := range a.Fields {
		paths = append(paths, f.paths(prefix+"."+f.Name)...)
	}
	slices.Sort(paths)
	return paths
}

func (a *Argument) spreads() bool {
	return a.Spread || slices.ContainsFunc(a.Fields, (*Argument).spreads)
}

// pattern returns the Pattern of the given parts, and adds it if it is new.
func (c *Cache) pattern(given []givenPart) *Pattern {
	var names []string
	for _, g := range given {
		names = append(names, strconv.Itoa(g.index+1)+g.path)
	}
	name := cmp.Or(strings.Join(names, "+"), "all")
	at, found := slices.BinarySearchFunc(c.Patterns, name, func(p *Pattern, name string) int { return cmp.Compare(p.Name, name) })
	if !found {
		p := &Pattern{Name: name}
		for _, g := range given {
			part := c.Parts[g.index]
			if whole := part; g.path != "" {
				if part = c.part(c.line, whole.Text+g.path); part != nil {
					part.Secret = part.Secret || whole.Secret
				}
			}
			p.Parts = append(p.Parts, part)
		}
		c.Patterns = slices.Insert(c.Patterns, at, p)
	}
	return c.Patterns[at]
}

// withIgnored lets a target leave out the parameters that m's cache line
// ignores, by adding _ for each.
func withIgnored(m *Method, given []Value, pos token.Pos) []Value {
	line := Named(m.Directives, "cache")
	if line == nil || len(given) >= len(m.Args) {
		return given
	}
	ignored, all := line.line.settings["ignore"].value.Split(), slices.Clone(given)
	for i, v := range m.Args {
		if i <= len(all) && slices.ContainsFunc(ignored, func(item Value) bool { return item.Text == v.Name }) {
			all = slices.Insert(all, i, Value{"_", pos})
		}
	}
	if missing := len(m.Args) - len(all); missing == 0 || missing == 1 && m.Signature.Variadic() {
		return all
	}
	return given
}
