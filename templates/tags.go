package templates

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// tagsFunc is a function with the given parameters that returns the tags as a []string.
func tagsFunc(params []jen.Code, tags []*annotations.Template, in env, names *scope) jen.Code {
	head := jen.Func().Params(params...)
	if !slices.ContainsFunc(tags, isConditional) {
		var list []jen.Code
		for _, t := range tags {
			list = append(list, tagText(t, in.expr))
		}
		return head.Index().String().Block(jen.Return(jen.Index().String().Values(list...)))
	}
	all := names.name("tags")
	var body []jen.Code
	for _, t := range tags {
		body = append(body, eachTag(t, in, names, func(tag jen.Code) jen.Code { return jen.Id(all).Op("=").Append(jen.Id(all), tag) })...)
	}
	return head.Params(jen.Id(all).Index().String()).Block(append(body, jen.Return(jen.Id(all)))...)
}

// isConditional reports whether t may give no tag, or several.
func isConditional(t *annotations.Template) bool {
	return slices.ContainsFunc(t.Exprs(), func(e *annotations.Expr) bool { return e.IsList() || len(e.Guards) > 0 })
}

// eachTag returns statements that use every tag that t gives.
func eachTag(t *annotations.Template, in env, names *scope, use func(tag jen.Code) jen.Code) []jen.Code {
	each := newLoops(in, names)
	statement := use(tagText(t, func(e *annotations.Expr) *jen.Statement { return each.value(e, e.IsList()) }))
	return in.guarded(annotations.GuardsOf(t.Exprs()...), each.round(statement))
}

// tagText spells a tag. Tags are plain text: only their hash reaches Redis, and
// two that meet only evict more.
func tagText(t *annotations.Template, value func(*annotations.Expr) *jen.Statement) jen.Code {
	var operands []jen.Code
	for _, part := range t.Parts {
		switch {
		case part.Expr == nil:
			operands = append(operands, jen.Lit(part.Literal))
		case types.Identical(part.Expr.Type, types.Typ[types.String]):
			operands = append(operands, value(part.Expr))
		default:
			operands = append(operands, jen.Qual(keyPath, "Plain").Call(value(part.Expr)))
		}
	}
	if len(operands) == 0 {
		return jen.Lit("")
	}
	return join("+", operands)
}

// loops collects the lists for each of whose elements a statement runs.
type loops struct {
	in    env
	names *scope
	heads []*jen.Statement
}

func newLoops(in env, names *scope) *loops { return &loops{in: in, names: names.child()} }

// value spells e or, if it is a list, the element of the loop that it adds.
func (l *loops) value(e *annotations.Expr, isList bool) *jen.Statement {
	if !isList {
		return l.in.expr(e)
	}
	element := l.names.name("each")
	l.heads = append(l.heads, jen.For(jen.List(jen.Id("_"), jen.Id(element)).Op(":=").Range().Parens(l.in.expr(e))))
	return jen.Id(element)
}

func (l *loops) round(statement jen.Code) jen.Code {
	for _, head := range slices.Backward(l.heads) {
		statement = head.Block(statement)
	}
	return statement
}
