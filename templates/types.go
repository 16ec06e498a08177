package templates

import (
	"go/types"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"
)

// typeOf spells t, keeping the aliases that the package can name.
func (g *generator) typeOf(t types.Type) *jen.Statement {
	switch t := t.(type) {
	case *types.Basic:
		if t.Kind() == types.UnsafePointer {
			return jen.Qual("unsafe", "Pointer")
		}
		return jen.Id(t.Name())
	case *types.Alias:
		if !g.plan.CanName(t.Obj()) {
			return g.typeOf(t.Rhs())
		}
		return g.instance(t.Obj(), t.TypeArgs())
	case *types.Named:
		return g.instance(t.Obj(), t.TypeArgs())
	case *types.TypeParam:
		return jen.Id(typeParamName(t))
	case *types.Pointer:
		return jen.Op("*").Add(g.typeOf(t.Elem()))
	case *types.Slice:
		return jen.Index().Add(g.typeOf(t.Elem()))
	case *types.Array:
		return jen.Index(integer(t.Len())).Add(g.typeOf(t.Elem()))
	case *types.Map:
		return jen.Map(g.typeOf(t.Key())).Add(g.typeOf(t.Elem()))
	case *types.Chan:
		return g.chanType(t)
	case *types.Signature:
		return jen.Func().Add(g.signature(t))
	case *types.Struct:
		return g.structType(t)
	case *types.Interface:
		return g.interfaceType(t)
	case *types.Union:
		return g.unionType(t)
	}
	panic("templates: cannot spell the type " + t.String())
}

// object refers to a package-level or predeclared object.
func object(obj types.Object) *jen.Statement {
	if obj.Pkg() == nil {
		return jen.Id(obj.Name())
	}
	return jen.Qual(obj.Pkg().Path(), obj.Name())
}

func (g *generator) instance(obj *types.TypeName, args *types.TypeList) *jen.Statement {
	if args.Len() == 0 {
		return object(obj)
	}
	var list []jen.Code
	for arg := range args.Types() {
		list = append(list, g.typeOf(arg))
	}
	return object(obj).Types(list...)
}

func typeParamName(t *types.TypeParam) string {
	if t.Obj().Name() == "_" {
		return "T_" + strconv.Itoa(t.Index())
	}
	return t.Obj().Name()
}

func (g *generator) chanType(t *types.Chan) *jen.Statement {
	elem := g.typeOf(t.Elem())
	if inner, ok := t.Elem().(*types.Chan); ok && inner.Dir() == types.RecvOnly {
		elem = jen.Parens(elem)
	}
	switch t.Dir() {
	case types.SendOnly:
		return jen.Chan().Op("<-").Add(elem)
	case types.RecvOnly:
		return jen.Op("<-").Chan().Add(elem)
	}
	return jen.Chan().Add(elem)
}

// signature spells a function's parameters and results, without their names.
func (g *generator) signature(t *types.Signature) *jen.Statement {
	var params []jen.Code
	for i := range t.Params().Len() {
		params = append(params, g.paramType(t.Params().At(i).Type(), t.Variadic() && i == t.Params().Len()-1))
	}
	return jen.Params(params...).Add(g.results(t))
}

func (g *generator) paramType(t types.Type, variadic bool) *jen.Statement {
	if variadic {
		return jen.Op("...").Add(g.typeOf(t.Underlying().(*types.Slice).Elem()))
	}
	return g.typeOf(t)
}

// results spells a function's results, without their names.
func (g *generator) results(t *types.Signature) *jen.Statement {
	var results []jen.Code
	for v := range t.Results().Variables() {
		results = append(results, g.typeOf(v.Type()))
	}
	if len(results) < 2 {
		return jen.Add(results...)
	}
	return jen.Params(results...)
}

func (g *generator) structType(t *types.Struct) *jen.Statement {
	var fields []jen.Code
	for i := range t.NumFields() {
		field := jen.Null()
		if !t.Field(i).Embedded() {
			field.Id(t.Field(i).Name())
		}
		field.Add(g.typeOf(t.Field(i).Type()))
		if tag := t.Tag(i); tag != "" && strconv.CanBackquote(tag) {
			field.Id("`" + tag + "`")
		} else if tag != "" {
			field.Lit(tag)
		}
		fields = append(fields, field)
	}
	return jen.Struct(fields...)
}

func (g *generator) interfaceType(t *types.Interface) *jen.Statement {
	if t.IsImplicit() {
		return g.typeOf(t.EmbeddedType(0))
	}
	var members []jen.Code
	for embedded := range t.EmbeddedTypes() {
		members = append(members, g.typeOf(embedded))
	}
	for method := range t.ExplicitMethods() {
		members = append(members, jen.Id(method.Name()).Add(g.signature(method.Signature())))
	}
	if len(members) == 0 {
		return jen.Any()
	}
	return jen.Interface(members...)
}

func (g *generator) unionType(t *types.Union) *jen.Statement {
	var terms []jen.Code
	for term := range t.Terms() {
		if term.Tilde() {
			terms = append(terms, jen.Op("~").Add(g.typeOf(term.Type())))
		} else {
			terms = append(terms, g.typeOf(term.Type()))
		}
	}
	return jen.Union(terms...)
}

// zero spells the zero value of t.
func (g *generator) zero(t types.Type) *jen.Statement {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return jen.Op("*").New(g.typeOf(t))
	}
	switch u := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return g.typeOf(t).Values()
	case *types.Basic:
		switch {
		case u.Info()&types.IsBoolean != 0:
			return jen.False()
		case u.Info()&types.IsString != 0:
			return jen.Lit("")
		case u.Info()&types.IsNumeric != 0:
			return jen.Lit(0)
		}
	}
	return jen.Nil()
}

// comment returns text as // lines, ready to stand above a declaration.
func comment(text string) *jen.Statement {
	lines := jen.Null()
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" && line[0] != '\t' {
			line = " " + line
		}
		lines.Comment("//" + line).Line()
	}
	return lines
}
