package annotations

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// An exprScope resolves the names of one expression.
//
// The expression is checked in a stand-in package with the real one's path,
// which holds just the objects that it names. The real scopes stay untouched,
// as analyzers that run side by side require.
type exprScope struct {
	d      *Directive
	text   Value
	when   When
	syntax ast.Expr
	pkg    *types.Package
	info   *types.Info
	vars   map[types.Object]*Var
}

func newExprScope(d *Directive, text Value, when When, syntax ast.Expr) *exprScope {
	s := &exprScope{
		d: d, text: text, when: when, syntax: syntax,
		pkg:  types.NewPackage(d.Package.Types.Path(), d.Package.Types.Name()),
		vars: map[types.Object]*Var{},
		info: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Uses:       map[*ast.Ident]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
	}
	vars := s.varsAt(when)
	for node := range ast.Preorder(syntax) {
		if id, ok := node.(*ast.Ident); ok && s.pkg.Scope().Lookup(id.Name) == nil {
			if obj := s.resolve(id.Name, vars); obj != nil {
				s.pkg.Scope().Insert(obj)
			}
		}
	}
	for node := range ast.Preorder(syntax) {
		if literal, ok := node.(*ast.CompositeLit); ok {
			s.nameFields(literal)
		}
	}
	return s
}

// nameFields has the checker see T{x} as T{field: x}. Without the name it would
// not let the stand-in package set the real one's unexported fields.
func (s *exprScope) nameFields(literal *ast.CompositeLit) {
	name, _ := literal.Type.(*ast.Ident)
	if name == nil || s.pkg.Scope().Lookup(name.Name) == nil {
		return
	}
	fields, _ := s.pkg.Scope().Lookup(name.Name).Type().Underlying().(*types.Struct)
	isKeyed := func(e ast.Expr) bool { _, keyed := e.(*ast.KeyValueExpr); return keyed }
	if fields == nil || fields.NumFields() != len(literal.Elts) || slices.ContainsFunc(literal.Elts, isKeyed) {
		return
	}
	for i, value := range literal.Elts {
		literal.Elts[i] = &ast.KeyValueExpr{Key: &ast.Ident{NamePos: value.Pos(), Name: fields.Field(i).Name()}, Value: value}
	}
}

func (s *exprScope) varsAt(when When) map[string]*Var {
	vars, m := map[string]*Var{}, s.d.Method
	if m == nil || when == NoCall {
		return vars
	}
	if when == AfterCall && len(m.Values) > 0 {
		vars["result"] = m.Values[0]
		for _, v := range m.Values {
			vars[v.Name] = v
		}
	}
	for _, v := range m.Params {
		vars[v.Name] = v
	}
	maps.DeleteFunc(vars, func(name string, _ *Var) bool { return !isName(name) })
	return vars
}

func (s *exprScope) resolve(name string, vars map[string]*Var) types.Object {
	if v := vars[name]; v != nil {
		obj := types.NewVar(token.NoPos, s.pkg, name, v.Type)
		s.vars[obj] = v
		return obj
	}
	for param := range s.d.Decl.TypeParams.TypeParams() {
		if param.Obj().Name() == name {
			return param.Obj()
		}
	}
	source := s.d.Package.source
	switch obj := source.Info.Scopes[s.d.line.file].Lookup(name).(type) {
	case nil:
		if obj := source.Types.Scope().Lookup(name); obj != nil {
			return obj
		}
		return s.blankImport(name)
	case *types.PkgName:
		return types.NewPkgName(token.NoPos, s.pkg, name, obj.Imported())
	default:
		return obj // from a dot import
	}
}

// blankImport finds a package that the file imports as _, which is the only
// way to import one that nothing but a directive uses.
func (s *exprScope) blankImport(name string) types.Object {
	for _, spec := range s.d.line.file.Imports {
		if imported := s.d.Package.source.Info.PkgNameOf(spec); imported != nil && imported.Name() == "_" && imported.Imported().Name() == name {
			return types.NewPkgName(token.NoPos, s.pkg, name, imported.Imported())
		}
	}
	return nil
}

// offset converts a position of the expression's own file set, whose only file starts at 1.
func offset(pos token.Pos) int { return int(pos) - 1 }

func (s *exprScope) source(node ast.Node) Value {
	return s.text.slice(offset(node.Pos()), offset(node.End()))
}

// code cuts node's text at the names that the output may spell differently.
func (s *exprScope) code(node ast.Node) Code {
	var code Code
	done := offset(node.Pos())
	add := func(n ast.Node, f Fragment) {
		if before := s.text.Text[done:offset(n.Pos())]; before != "" {
			code = append(code, Fragment{Text: before})
		}
		f.Text, done = s.source(n).Text, offset(n.End())
		code = append(code, f)
	}
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if s.info.Selections[n] == nil {
				add(n, Fragment{Object: s.info.Uses[n.Sel]})
				return false
			}
		case *ast.Ident:
			if obj := s.info.Uses[n]; s.vars[obj] != nil {
				add(n, Fragment{Var: s.vars[obj]})
			} else if obj != nil && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
				add(n, Fragment{Object: obj})
			}
		}
		return true
	})
	if rest := s.text.Text[done:offset(node.End())]; rest != "" {
		code = append(code, Fragment{Text: rest})
	}
	return code
}

// report words a type error, with the nearest name if it is about an unknown one.
func (s *exprScope) report(err types.Error) {
	pos := s.text.Pos + token.Pos(max(offset(err.Pos), 0))
	for node := range ast.Preorder(s.syntax) {
		switch n := node.(type) {
		case *ast.SelectorExpr:
			if t := s.info.TypeOf(n.X); n.Sel.Pos() == err.Pos && t != nil && strings.Contains(err.Msg, " undefined") {
				if names := s.d.Package.memberNames(t); len(names) > 0 {
					s.d.Unknown(s.source(n.Sel), s.d.Package.TypeString(t)+" field", names)
					return
				}
			}
		case *ast.Ident:
			if n.Pos() == err.Pos && err.Msg == "undefined: "+n.Name {
				s.reportUndefined(s.source(n))
				return
			}
		}
	}
	message, _, _ := strings.Cut(err.Msg, "\n")
	s.d.ErrorAt(pos, "%s; write an expression that would compile in this file", message)
}

func (s *exprScope) reportUndefined(name Value) {
	d, vars := s.d, slices.Sorted(maps.Keys(s.varsAt(s.when)))
	known := slices.Concat(vars, d.Package.Types.Scope().Names(), d.Package.source.Info.Scopes[d.line.file].Names())
	switch {
	case s.when == BeforeCall && s.varsAt(AfterCall)[name.Text] != nil:
		d.ErrorAt(name.Pos, "%s is not known before the call, when this is evaluated; use the parameters", name.Text)
	case d.Method != nil && s.when == AfterCall && name.Text == "result":
		d.ErrorAt(name.Pos, "%s returns no value, so there is no result; use the parameters", d.Method.Name)
	case strings.HasPrefix(s.text.from(int(name.end()-s.text.Pos)).Text, ".") && nearest(name.Text, known) == "":
		d.ErrorAt(name.Pos, "%s is neither a parameter nor an import; use %s, or import its package in this file, as _ if only directives use it",
			name.Text, cmp.Or(strings.Join(vars, ", "), "a name of this package"))
	case nearest(name.Text, known) != "":
		d.Unknown(name, "name", known)
	case d.Method != nil && s.when != NoCall && d.standsOnInterface():
		d.ErrorAt(name.Pos, "%s has no parameter %s; put this line on the methods that have it", d.Method.Name, name.Text)
	case len(vars) > 0:
		d.ErrorAt(name.Pos, "%s has no parameter %s; use %s, or a name that this file declares or imports", d.Method.Name, name.Text, strings.Join(vars, ", "))
	default:
		d.ErrorAt(name.Pos, "unknown name %q; use one that this package declares or this file imports", name.Text)
	}
}

// memberNames lists the fields and methods of t that the package may use.
func (p *Package) memberNames(t types.Type) []string {
	var names []string
	if fields, ok := pointee(t).Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if !p.isHidden(field) {
				names = append(names, field.Name())
			}
		}
	}
	for method := range types.NewMethodSet(t).Methods() {
		if !p.isHidden(method.Obj()) {
			names = append(names, method.Obj().Name())
		}
	}
	return names
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}
