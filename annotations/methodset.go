package annotations

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// readMethods fills in the method set, and reports whether a wrapper can
// implement it.
func (i *Interface) readMethods(spec *ast.TypeSpec, underlying *types.Interface) bool {
	p, before := i.Package, len(i.Package.diagnostics)
	for _, field := range interfaceFields(spec) {
		if t := p.source.Info.TypeOf(field.Type); len(field.Names) == 0 && (t == nil || t.Underlying() == types.Typ[types.Invalid]) {
			p.Errorf(field.Pos(), "the embedded %s does not compile; fix it first", types.ExprString(field.Type))
		}
	}
	if !underlying.IsMethodSet() {
		p.Errorf(i.Pos, "%s is a type constraint, which no wrapper can implement; annotate an interface that has only methods", i.Name)
	}
	i.byName = map[string]*Method{}
	declared := slices.SortedFunc(underlying.ExplicitMethods(), func(a, b *types.Func) int { return int(a.Pos() - b.Pos()) })
	if interfaceFields(spec) == nil {
		declared = nil // positions in other packages depend on how those were loaded
	}
	for _, fn := range slices.AppendSeq(declared, underlying.Methods()) {
		i.addMethod(fn, spec)
	}
	return len(p.diagnostics) == before
}

func (i *Interface) addMethod(fn *types.Func, spec *ast.TypeSpec) {
	p, pos := i.Package, i.Pos
	if spec.Pos() <= fn.Pos() && fn.Pos() < spec.End() {
		pos = fn.Pos()
	}
	if p.isHidden(fn) {
		p.Errorf(pos, "%s has the unexported method %s of package %s, which no type here can implement; declare the methods you need instead of embedding",
			i.Name, fn.Name(), fn.Pkg().Name())
		return
	}
	if i.byName[fn.Name()] != nil {
		return
	}
	if problem := p.Unwritable(fn.Signature()); problem != "" {
		p.Errorf(pos, "the signature of %s.%s %s", i.Name, fn.Name(), problem)
	}
	m := newMethod(i, fn)
	i.Methods, i.byName[m.Name] = append(i.Methods, m), m
}

// Unwritable says why the package's source cannot spell t, in the form
// "uses X, which ...; remedy". It returns "" if it can.
func (p *Package) Unwritable(t types.Type) string {
	const remedy = "; declare the methods you need instead of embedding"
	var parts []types.Type
	switch t := t.(type) {
	case *types.Basic:
		if t.Kind() == types.Invalid {
			return "uses a type that does not compile; fix that first"
		}
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		if alias, ok := t.(*types.Alias); ok && !p.CanName(t.Obj()) {
			return p.Unwritable(alias.Rhs())
		} else if !p.CanName(t.Obj()) {
			return "uses " + t.Obj().Pkg().Path() + "." + t.Obj().Name() + ", which this package cannot name" + remedy
		}
		parts = slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		parts = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		parts = []types.Type{t.Elem()}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			parts = append(parts, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			if p.isHidden(field) {
				return "uses a struct with the unexported field " + field.Name() + " of another package" + remedy
			}
			parts = append(parts, field.Type())
		}
	case *types.Interface:
		for fn := range t.ExplicitMethods() {
			if p.isHidden(fn) {
				return "uses an interface with the unexported method " + fn.Name() + " of another package" + remedy
			}
			parts = append(parts, fn.Type())
		}
		parts = slices.AppendSeq(parts, t.EmbeddedTypes())
	}
	for _, part := range parts {
		if problem := p.Unwritable(part); problem != "" {
			return problem
		}
	}
	return ""
}

func (p *Package) isHidden(obj types.Object) bool {
	return !token.IsExported(obj.Name()) && obj.Pkg() != nil && obj.Pkg().Path() != p.Types.Path()
}

// CanName reports whether the package's source may refer to a package-level
// object: it is its own, or exported from a package that it may import.
func (p *Package) CanName(obj types.Object) bool {
	if obj.Pkg() == nil || obj.Pkg().Path() == p.Types.Path() {
		return true
	}
	path := "/" + obj.Pkg().Path() + "/"
	at := strings.LastIndex(path, "/internal/")
	visible := at < 0 || at > 0 && strings.HasPrefix("/"+p.Types.Path()+"/", path[:at+1])
	return obj.Exported() && visible && !strings.HasPrefix(path, "/vendor/")
}
