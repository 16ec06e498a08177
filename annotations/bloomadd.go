package annotations

import (
	"go/ast"
	"go/types"
	"slices"
)

func (a *BloomAdd) link(d *Directive) {
	behind := Find[*WriteBehind](d.Method.Directives)
	for _, t := range a.Targets {
		switch b := Find[*Bloom](t.Method.Directives); {
		case b == nil && !slices.ContainsFunc(t.Method.Directives, isBrokenFilter):
			d.ErrorAt(t.Pos, "%s has no filter; put //redis:bloom n=1e6 on it, or name another method", t.Method.Name)
		case b == nil || b.Key == nil || b.Key.line.Failed() || !(&Eviction{Target: t}).reachableFilter(d):
		case !t.isExactIn(b.Key):
			d.ErrorAt(t.Pos, "%s leaves a part of the key open, and a filter holds whole keys; give every argument a value", t.Text)
		case behind != nil && (behind.Set == nil || behind.Set.Entry.Text != t.Text):
			d.ErrorAt(t.Pos, "a rebuild would miss %s while this call is queued; name it in set=, or make this write direct", t.Text)
		case CacheOf(t.Method) != nil && !namedEvictions(d.Method)[t.Text]:
			CacheOf(t.Method).noteEviction(d.Method.String() + ": " + t.Text)
		}
	}
}

// EvictsOf returns m's evict lines, and one more for the cached reads that only
// its bloom add= names: a cached not-found would otherwise hide the new row.
func EvictsOf(m *Method) []*Evict {
	evicts, implied, named := Specs[*Evict](m.Directives), new(Evict), namedEvictions(m)
	for _, add := range Specs[*BloomAdd](m.Directives) {
		for _, t := range add.Targets {
			if c := CacheOf(t.Method); c != nil && !named[t.Text] {
				named[t.Text], implied.Targets = true, append(implied.Targets, &Eviction{Target: t, Cache: c})
			}
		}
	}
	if len(implied.Targets) == 0 {
		return evicts
	}
	return append(evicts, implied)
}

// namedEvictions returns the texts of the targets in m's evict lines and set=.
func namedEvictions(m *Method) map[string]bool {
	named := map[string]bool{}
	if set := StoredBy(m); set != nil && set.Entry.Target != nil {
		named[set.Entry.Text] = true
	}
	for _, evict := range Specs[*Evict](m.Directives) {
		for _, e := range evict.Targets {
			named[e.Text] = true
		}
	}
	return named
}

func isBrokenFilter(d *Directive) bool { return d.Def.Name == "bloom" && d.Spec == nil }

// reachableFilter reports a filter that the line's interface cannot refer to.
func (e *Eviction) reachableFilter(d *Directive) bool {
	other := e.Method.Interface
	if other == d.Interface || other.TypeParams == nil && (other.Constraint == "" || other.Constraint == d.Interface.Constraint) {
		return true
	}
	d.ErrorAt(e.Pos, "%s is generic or under another build constraint, so its filter is out of reach; move this method there", other.Name)
	return false
}

func (b *Bloom) findWrites(read *Method) {
	for _, iface := range read.Interface.Package.Interfaces {
		for _, m := range iface.Methods {
			w := &BloomWrite{Method: m}
			for _, t := range createdBy(m) {
				repeated := slices.ContainsFunc(w.Targets, func(other *Target) bool { return other.Text == t.Text })
				if t.reaches(read, iface) && !repeated {
					w.Targets = append(w.Targets, t)
					w.Unknown = w.Unknown || slices.ContainsFunc(t.Exprs(), (*Expr).mayChange)
					w.FromResult = w.FromResult || slices.ContainsFunc(t.Exprs(), (*Expr).UsesResults)
				}
			}
			if len(w.Targets) == 0 {
				continue
			}
			for _, add := range Specs[*BloomAdd](m.Directives) {
				w.Rejected = append(w.Rejected, add.rejected...)
			}
			// A write-behind call returns before the inner method could assign anything.
			w.Unknown = w.Unknown && Find[*WriteBehind](m.Directives) == nil
			if b.Writes = append(b.Writes, w); !m.HasError {
				iface.Package.Errorf(m.Pos, "%s adds to the filter of %s, which can fail; add error as its last result", m.Name, read.Name)
			}
		}
	}
}

// createdBy returns the targets that exist after a call of m.
func createdBy(m *Method) (targets []*Target) {
	for _, add := range Specs[*BloomAdd](m.Directives) {
		targets = append(targets, add.Targets...)
	}
	if set := StoredBy(m); set != nil && set.Value.Type != types.Typ[types.UntypedNil] {
		targets = append(targets, set.Entry.Target)
	}
	return targets
}

// mayChange reports whether the inner call can decide e's value: e uses a
// result, or may reach through an argument to something that it can assign.
func (e *Expr) mayChange() bool {
	if e.UsesResults() || len(e.Guards) > 0 {
		return true
	}
	if isFieldPath(e.Syntax) {
		if elem := elementType(e.Type); elem != nil {
			return refers(elem)
		}
		return refers(e.Type)
	}
	return slices.ContainsFunc(e.Vars, func(v *Var) bool { return refers(v.Type) && !IsNamed(v.Type, "context", "Context") })
}

func isFieldPath(e ast.Expr) bool {
	for {
		switch inner := ast.Unparen(e).(type) {
		case *ast.SelectorExpr:
			e = inner.X
		case *ast.Ident:
			return true
		default:
			return false
		}
	}
}

// refers reports whether a copy of a t may share something that can change.
func refers(t types.Type) bool {
	if _, isParam := types.Unalias(t).(*types.TypeParam); isParam {
		return false // it is a key as a whole
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return false
	case *types.Array:
		return refers(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return refers(f.Type()) })
	}
	return true
}
