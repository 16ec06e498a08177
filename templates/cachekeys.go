package templates

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/annotations/shape"
)

// declareKeyType chooses the one type that carries a call's arguments to the
// cache: the parameter's own if there is one, and else a struct.
func (r *cachedRead) declareKeyType() {
	for _, v := range r.Params {
		// A background load has no call to take the ignored parameters from.
		loaded := r.spec.ReadThrough && v != r.Context && v != r.spec.Options
		if loaded || slices.Contains(r.spec.Keyed, v) || r.spec.Needs(v) {
			r.carried = append(r.carried, v)
		}
	}
	if r.isPlain() {
		r.keyType = r.carried[0].Type
		return
	}
	var list []*types.Var
	names := newScope(nil)
	for _, v := range r.carried {
		name := annotations.Exported(v.Name)
		if v == r.Context {
			name = "ctx"
		}
		list = append(list, types.NewField(token.NoPos, r.w.plan.Types, names.name(name), v.Type, false))
	}
	if r.keyType = types.NewStruct(list, nil); len(list) == 0 {
		return
	}
	name := r.w.decl.Wrapper + annotations.Exported(r.Name) + "Args"
	// Users spell it only to list keys.
	if !r.spec.ReadThrough && annotations.Named(r.Directives, "bloom") == nil {
		name = annotations.Unexported(name)
	}
	name = r.w.names.name(name)
	r.w.declare(comment(name + " holds the arguments of " + r.Name + ".").Type().Id(name).Add(r.w.typeParams()).Op("=").Add(r.w.typeOf(r.keyType)))
	r.keyType = r.w.alias(name, r.keyType)
}

// alias returns t under the name of an alias that the output declares. In a
// generic wrapper, t stays spelled out.
func (w *wrapper) alias(name string, t types.Type) types.Type {
	if w.decl.TypeParams != nil {
		return t
	}
	return types.NewAlias(types.NewTypeName(token.NoPos, w.plan.Types, name, nil), t)
}

// isPlain reports whether the key type is that of the one carried parameter.
func (r *cachedRead) isPlain() bool { return len(r.carried) == 1 && r.carried[0] != r.Context }

func (r *cachedRead) keyField(v *annotations.Var) string {
	return r.keyType.Underlying().(*types.Struct).Field(slices.Index(r.carried, v)).Name()
}

// key spells a value of the key type. arg gives each of the read's parameters,
// or nil for one to leave zero.
func (r *cachedRead) key(arg env) *jen.Statement {
	if r.isPlain() {
		if value := arg(r.carried[0]); value != nil {
			return value
		}
		return r.w.zero(r.keyType)
	}
	var values fields
	for _, v := range r.carried {
		if value := arg(v); value != nil {
			values.add(r.keyField(v), value)
		}
	}
	return values.of(r.w.typeOf(r.keyType))
}

// keyParam declares a parameter of the key type, and returns the env that reads
// the carried parameters from it.
func (r *cachedRead) keyParam(names *scope) (jen.Code, env) {
	switch {
	case r.isPlain():
		return r.arg(r.carried[0]).Add(r.w.typeOf(r.keyType)), r.env()
	case len(r.carried) == 0:
		return jen.Id("_").Struct(), r.env()
	}
	name := names.name("args")
	return jen.Id(name).Add(r.w.typeOf(r.keyType)), func(v *annotations.Var) *jen.Statement {
		if !slices.Contains(r.carried, v) {
			return r.arg(v)
		}
		return jen.Id(name).Dot(r.keyField(v))
	}
}

// keys is the read's cache.Keys. It stands at package level, so that the writes
// of other interfaces can use it.
func (r *cachedRead) keys() *jen.Statement {
	name := once(r.w.file, r, func() string {
		name := r.w.names.name(annotations.Unexported(r.w.decl.Wrapper) + annotations.Exported(r.Name) + "Keys")
		if r.w.decl.TypeParams == nil {
			r.w.declare(jen.Var().Id(name).Op("=").Add(r.keysLiteral()))
		} else {
			r.w.declare(jen.Func().Id(name).Add(r.w.typeParams()).Params().Add(r.keyed("Keys")).Block(jen.Return(r.keysLiteral())))
		}
		return name
	})
	if r.w.decl.TypeParams == nil {
		return jen.Qual(r.w.plan.Types.Path(), name)
	}
	return jen.Qual(r.w.plan.Types.Path(), name).Add(r.w.typeArgs()).Call()
}

// keyed instantiates a type of package cache with the key type.
func (r *cachedRead) keyed(name string) *jen.Statement {
	return jen.Qual(cachePath, name).Types(r.w.typeOf(r.keyType))
}

func (r *cachedRead) keysLiteral() jen.Code {
	var patterns []jen.Code
	for _, p := range r.spec.Patterns {
		var values fields
		if values.add("Name", jen.Lit(p.Name)); len(p.Parts) > 0 {
			values.add("Key", r.keyFunc(joined(p.Parts), p.Parts, "Nil"))
		}
		patterns = append(patterns, values.of(jen.Null()))
	}
	var values fields
	values.add("Name", jen.Lit(r.StateName()))
	values.add("Key", r.keyFunc(r.spec.Template, r.spec.Parts, "Fail"))
	values.addIf(len(patterns) > 0, "Patterns", jen.Index().Add(r.keyed("Pattern")).Add(lines(patterns)))
	return r.keyed("Keys").Add(lines(values))
}

// lines is the braces of a literal, with an element on each line.
func lines(elements []jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, elements...)
}

// joined is the template of parts with colons between them.
func joined(parts []*annotations.KeyExpr) *annotations.Template {
	t := &annotations.Template{}
	for i, part := range parts {
		if i > 0 {
			t.Parts = append(t.Parts, annotations.TemplatePart{Literal: ":"})
		}
		t.Parts = append(t.Parts, annotations.TemplatePart{Expr: part.Expr})
	}
	return t
}

// keyFunc is a func(b []byte, k K) []byte that appends t, whose expressions are
// parts. orElse is the function of package key that stands in if a pointer on
// the way to one is nil.
func (r *cachedRead) keyFunc(t *annotations.Template, parts []*annotations.KeyExpr, orElse string) jen.Code {
	names := r.names.child()
	buffer := names.name("b")
	k, in := r.keyParam(names)
	body := in.unless(annotations.GuardsOf(t.Exprs()...), jen.Qual(keyPath, orElse).Call(jen.Id(buffer)))
	steps := appendTemplate(buffer, t, func(e *annotations.Expr) *jen.Statement {
		part := parts[slices.Index(t.Exprs(), e)]
		return r.w.shapes.Part(buffer, part.Shape, in.expr(e), part.Secret)
	})
	return jen.Func().Params(jen.Id(buffer).Index().Byte(), k).Index().Byte().Block(append(body, chain(buffer, steps)...)...)
}

// chain assigns each expression but the last to the variable, and returns the last.
func chain(variable string, steps []jen.Code, moreResults ...jen.Code) []jen.Code {
	var statements []jen.Code
	for _, step := range steps[:len(steps)-1] {
		statements = append(statements, jen.Id(variable).Op("=").Add(step))
	}
	return append(statements, jen.Return(append([]jen.Code{steps[len(steps)-1]}, moreResults...)...))
}

// unless returns a statement, if one is needed, that returns the results when a guard does not hold.
func (in env) unless(guards []annotations.Guard, results ...jen.Code) []jen.Code {
	if len(guards) == 0 {
		return nil
	}
	var tests []jen.Code
	for _, g := range guards {
		tests = append(tests, in.broken(g))
	}
	return []jen.Code{jen.If(join("||", tests)).Block(jen.Return(results...))}
}

// isComparable reports whether the local tier can find entries by == on the key type.
func (r *cachedRead) isComparable() bool {
	if r.spec.Custom || len(r.spec.Vary) > 0 || !slices.Equal(r.carried, r.spec.Keyed) || !types.Comparable(r.keyType) {
		return false
	}
	exact := true
	for _, part := range r.spec.Parts {
		part.Shape.Walk(func(s *shape.Shape) {
			_, isArray := s.Type.Underlying().(*types.Array)
			exact = exact && (isArray || s.Kind == shape.Struct || annotations.IsBasic(s.Type, types.IsBoolean|types.IsInteger|types.IsString))
		})
	}
	// A struct with strings needs a codec of its own, which only local= is worth.
	return exact && (r.spec.Local > 0 || !r.keyHoldsStrings() || annotations.IsBasic(r.keyType, types.IsString))
}

func (r *cachedRead) keyHoldsStrings() (found bool) {
	for _, part := range r.spec.Parts {
		part.Shape.Walk(func(s *shape.Shape) { found = found || annotations.IsBasic(s.Type, types.IsString) })
	}
	return found
}

// keyCopy returns the shape by which the cache copies arguments that outlive
// their call, or nil if assignment does. It leaves out what has no copy, such
// as an ignored connection.
func (r *cachedRead) keyCopy() *shape.Shape {
	if !r.spec.ReadThrough && (!r.isComparable() || !r.keyHoldsStrings()) {
		return nil
	}
	whole := &shape.Shape{Kind: shape.Struct, Type: r.keyType}
	for _, v := range r.carried {
		switch s, err := shape.Value(v.Type, r.w.plan.Types); {
		case err != nil:
		case r.isPlain():
			whole = s
		default:
			whole.Fields = append(whole.Fields, shape.Field{Name: r.keyField(v), Shape: s})
		}
	}
	if whole.Flat() && (!r.isComparable() || !r.keyHoldsStrings()) {
		return nil
	}
	return whole
}
