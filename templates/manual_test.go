package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// docs/architecture.md quotes these statements, which stand here to be compiled.
var _ = func(c *call, m *method, by *annotations.KeyExpr, e *annotations.Expr, limiter, breaker, publish, script, pool *jen.Statement) {
	// A guard.
	c.check(limiter.Dot("Take").Call(c.ctx(), c.keyString(by, "ratelimit by")))
	c.proceed()

	// A runtime function round the rest, which it gets as func(ctx) (R, error).
	c.returnPacked(jen.Qual(breakerPath, "Call").Call(c.ctx(), breaker, c.closure()))

	// The rest as a method of the wrapper, func(ctx, args...) (R, error).
	load := c.asMethod("load" + m.Name)

	// An effect after the rest.
	values, err := c.run()
	after := m.envAfter(values)
	c.add(jen.If(jen.Add(err).Op("==").Nil()).Block(after.guarded(e.Guards, publish.Call(after.expr(e)))...))
	c.returnValues(values, err)

	// A body in place of the inner call (LayerBody).
	c.returnDeclared(script.Dot("Run").Call(c.ctx()))

	// Another inner value (LayerPick).
	c.inner = c.checked("client", pool.Dot("Pick").Call())
	c.proceed()

	_ = load
}
