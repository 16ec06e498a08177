package templates

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// A keyList spells the keys that some targets name among one read's, as a slice.
type keyList struct {
	*call
	read    *cachedRead
	targets []*annotations.Target
	element jen.Code
	// convert makes an element from a value of the read's key type.
	convert func(jen.Code) jen.Code
}

// before is the slice, for targets that use no result.
func (l keyList) before() jen.Code { return l.spell(l.env(), l.locals.child(), nil) }

// after is a function that returns the slice, given the packed results.
func (l keyList) after() jen.Code {
	names, result := l.locals.child(), "_"
	if slices.ContainsFunc(l.targets, (*annotations.Target).UsesResults) {
		result = names.name("result")
	}
	return l.spell(l.envAfter(l.unpack(jen.Id(result))), names, jen.Id(result).Add(l.packed()))
}

// spell returns a function of param or, if that is nil, the slice itself.
func (l keyList) spell(in env, names *scope, param jen.Code) jen.Code {
	list, isLiteral := names.name("keys"), true
	var elements, body []jen.Code
	for _, t := range l.targets {
		each, guards := newLoops(in, names), annotations.GuardsOf(t.Exprs()...)
		element := l.convert(l.keyIn(l.read, t, each))
		elements, isLiteral = append(elements, element), isLiteral && len(guards)+len(each.heads) == 0
		body = append(body, in.guarded(guards, each.round(jen.Id(list).Op("=").Append(jen.Id(list), element)))...)
	}
	literal := jen.Index().Add(l.element).Values(elements...)
	function := jen.Func().Params(param).Params(jen.Id(list).Index().Add(l.element)).Block(append(body, jen.Return(jen.Id(list)))...)
	switch {
	case isLiteral && param == nil:
		return literal
	case isLiteral:
		return jen.Func().Params(param).Index().Add(l.element).Block(jen.Return(literal))
	case param == nil:
		return function.Call()
	}
	return function
}

// scopedFor is, in w's constructor, the name of some state of owner's wrapper.
// If that is another wrapper, it is taken to have been given the same Name.
func (w *wrapper) scopedFor(owner *annotations.Interface, state string) *jen.Statement {
	name := w.cfg().Dot("Name")
	if owner != w.iface {
		if name = w.givenName(); owner.Inherits {
			name = jen.Qual(kitPath, "Scoped").Call(jen.Lit(owner.Name), name)
		}
	}
	return jen.Qual(kitPath, "Scoped").Call(jen.Lit(state), name)
}
