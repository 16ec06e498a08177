package templates

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const ratelimitPath = runtimePath + "ratelimit"

func init() { register(emitRateLimit) }

// A limit is a ratelimit line and the wrapper's field for it.
type limit struct {
	*annotations.RateLimit
	field        string
	constantCost func(env) *jen.Statement // nil unless cost= is a constant
}

// limitStack names the lines of one method that share a layer.
type limitStack struct {
	method *method
	layer  annotations.Layer
}

func limitsOf(m *method, layer annotations.Layer) *[]limit {
	return once(m.w.file, limitStack{m, layer}, func() *[]limit { return new([]limit) })
}

func emitRateLimit(w *wrapper, d *annotations.Directive, spec *annotations.RateLimit) {
	cfg := w.configure(d, "RateLimit", jen.Qual(ratelimitPath, "Config"), limitConfig(spec))
	field := w.fieldFor(d, "Limit", jen.Op("*").Qual(ratelimitPath, "Limiter"))
	name := w.stateName(d)
	if spec.Group != "" {
		name = jen.Lit(spec.Group)
	}
	w.construct(field, jen.Qual(ratelimitPath, "New").Call(w.kit(), name, cfg))

	for _, m := range w.methodsOf(d) {
		l := limit{RateLimit: spec, field: field}
		if e := spec.Cost[m.Method]; e != nil && e.Const != nil && len(e.Vars) == 0 {
			l.constantCost = once(w.file, spec, func() func(env) *jen.Statement {
				return w.setting(d, "Cost", jen.Int64(), e, func(in env) *jen.Statement { return asInt64(e, in.expr(e)) })
			})
		}
		stack := limitsOf(m, spec.Layer())
		if *stack = append(*stack, l); len(*stack) == 1 {
			m.wrap(spec.Layer(), func(c *call) { takePermits(c, *stack) })
		}
	}
}

func limitConfig(spec *annotations.RateLimit) jen.Code {
	var rate, values fields
	rate.add("Count", integer(spec.Rate.Count))
	rate.add("Per", duration(spec.Rate.Per))
	values.add("Rate", rate.of(jen.Qual(ratelimitPath, "Rate")))
	values.add("Algorithm", jen.Qual(ratelimitPath, annotations.Exported(spec.Algorithm)))
	values.addIf(spec.Burst > 0, "Burst", integer(spec.Burst))
	values.addIf(spec.Wait > 0, "Wait", duration(spec.Wait))
	values.addIf(spec.Lease > 0, "Lease", integer(spec.Lease))
	values.addIf(spec.Outage != "local", "Outage", jen.Qual(ratelimitPath, annotations.Exported(spec.Outage)))
	return values.of(jen.Qual(ratelimitPath, "Config"))
}

// takePermits writes the layer for all lines of a stack.
func takePermits(c *call, stack []limit) {
	var later []jen.Code
	if stack[0].Layer() == annotations.LayerRateLimit {
		for _, l := range *limitsOf(c.method, annotations.LayerRateLimitMiss) {
			later = append(later, c.w.self(l.field))
		}
	}
	switch {
	case len(later) > 0:
		grant := c.checked("grant", takeAll(c, stack))
		values, err := c.run()
		c.add(grant.Dot("GiveBackIfRefused").Call(append([]jen.Code{c.ctx(), err}, later...)...))
		c.returnValues(values, err)
		return
	case len(stack) > 1:
		take := takeAll(c, stack)
		c.add(jen.If(jen.List(jen.Id("_"), c.err()).Op(":=").Add(take), c.err().Op("!=").Nil()).Block(c.failing(c.err())))
	default:
		c.check(stack[0].take(c))
	}
	c.proceed()
}

func (l limit) take(c *call) jen.Code {
	limiter, by, cost := c.w.self(l.field), l.by(c), l.cost(c)
	if cost == nil {
		return limiter.Dot("Take").Call(c.ctx(), by)
	}
	return limiter.Dot("TakeN").Call(c.ctx(), by, cost)
}

func takeAll(c *call, stack []limit) jen.Code {
	args := []jen.Code{c.ctx()}
	for _, l := range stack {
		claim := c.w.self(l.field).Dot("For").Call(l.by(c))
		if cost := l.cost(c); cost != nil {
			claim.Dot("Cost").Call(cost)
		}
		args = append(args, claim)
	}
	return jen.Qual(ratelimitPath, "TakeAll").Call(args...)
}

func (l limit) by(c *call) jen.Code {
	var parts []jen.Code
	for _, k := range l.By[c.Method] {
		parts = append(parts, c.keyString(k, "ratelimit by"))
	}
	switch len(parts) {
	case 0:
		return jen.Lit("")
	case 1:
		return parts[0]
	}
	return jen.Qual(ratelimitPath, "Join").Call(parts...)
}

// cost is nil for a line without one.
func (l limit) cost(c *call) jen.Code {
	e := l.Cost[c.Method]
	if e == nil {
		return nil
	}
	if l.constantCost != nil {
		return l.constantCost(c.env())
	}
	return asInt64(e, c.require(e, "ratelimit cost"))
}

func asInt64(e *annotations.Expr, value *jen.Statement) *jen.Statement {
	if e.AssignableTo(types.Typ[types.Int64]) {
		return value
	}
	return jen.Int64().Call(value)
}
