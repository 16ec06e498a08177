package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const breakerPath = runtimePath + "breaker"

func init() { register(emitBreaker) }

func emitBreaker(w *wrapper, d *annotations.Directive, spec *annotations.Breaker) {
	cfg := w.configure(d, "Breaker", jen.Qual(breakerPath, "Config"), nil)
	breaker := w.fieldFor(d, "Breaker", jen.Op("*").Qual(breakerPath, "Breaker"))
	w.construct(breaker, jen.Qual(breakerPath, "New").Call(w.kit(), w.stateName(d), cfg))

	for _, m := range w.methodsOf(d) {
		m.wrap(spec.Layer(), func(c *call) {
			by := c.keyString(spec.By[m.Method], "breaker by")
			c.returnPacked(jen.Qual(breakerPath, "Call").Call(c.ctx(), w.self(breaker), by, c.closure()))
		})
	}
}
