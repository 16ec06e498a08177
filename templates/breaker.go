package templates

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const breakerPath = runtimePath + "breaker"

func init() { register(emitBreaker) }

func emitBreaker(w *wrapper, d *annotations.Directive, spec *annotations.Breaker) {
	cfg := w.configure(d, "Breaker", jen.Qual(breakerPath, "Config"), breakerConfig(w, spec))
	breaker := w.fieldFor(d, "Breaker", jen.Op("*").Qual(breakerPath, "Breaker"))
	name := w.stateName(d)
	if spec.Group != "" {
		name = jen.Lit(spec.Group)
	}
	w.construct(breaker, jen.Qual(breakerPath, "New").Call(w.kit(), name, cfg))
	w.addMethod(spec.Accessor, spec.Accessor+" returns the breaker, to read its state or force it.").
		Params().Op("*").Qual(breakerPath, "Breaker").Block(jen.Return(w.self(breaker)))

	for _, m := range w.methodsOf(d) {
		m.wrap(spec.Layer(), func(c *call) {
			by := c.keyString(spec.By[m.Method], "breaker by")
			if len(m.Values) == 0 {
				c.returnDeclared(w.self(breaker).Dot("Do").Call(c.ctx(), by, c.declaredClosure()))
			} else {
				c.returnPacked(jen.Qual(breakerPath, "Call").Call(c.ctx(), w.self(breaker), by, c.closure()))
			}
		})
	}
}

func breakerConfig(w *wrapper, spec *annotations.Breaker) jen.Code {
	var values fields
	values.addIf(spec.Failures == 0, "Ratio", jen.Lit(spec.Ratio))
	values.addIf(spec.Failures == 0, "Min", integer(spec.Min))
	values.addIf(spec.Failures > 0, "Failures", integer(spec.Failures))
	values.add("Window", duration(spec.Window))
	values.add("Open", duration(spec.Open))
	values.add("Probes", integer(spec.Probes))
	values.addIf(spec.Slow > 0, "Slow", duration(spec.Slow))
	values.addIf(spec.Timeout > 0, "Timeout", duration(spec.Timeout))
	values.addIf(spec.Local, "Scope", jen.Qual(breakerPath, "Local"))
	values.addIf(len(spec.OK) > 0, "OK", w.errorMatcher(spec.OK))
	if spec.Health != nil {
		values.add("Health", healthCheck(w, spec.Health))
	}
	return values.of(jen.Qual(breakerPath, "Config"))
}

// healthCheck spells, in the constructor, a method of the inner value as a func(context.Context) error.
func healthCheck(w *wrapper, m *annotations.Method) jen.Code {
	check := jen.Id(w.innerName).Dot(m.Name)
	if m.Context != nil && len(m.Args) == 0 && len(m.Values) == 0 {
		return check
	}
	ctx := jen.Id(w.locals.child().name("ctx"))
	if m.Context != nil {
		check.Call(ctx)
	} else {
		check.Call()
	}
	head := jen.Func().Params(jen.Add(ctx).Qual("context", "Context")).Error()
	if len(m.Values) == 0 {
		return head.Block(jen.Return(check))
	}
	blanks := slices.Repeat([]jen.Code{jen.Id("_")}, len(m.Values))
	return head.Block(jen.List(append(blanks, jen.Id(w.errName))...).Op(":=").Add(check), jen.Return(jen.Id(w.errName)))
}
