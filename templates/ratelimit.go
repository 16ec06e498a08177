package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const ratelimitPath = runtimePath + "ratelimit"

func init() { register(emitRateLimit) }

func emitRateLimit(w *wrapper, d *annotations.Directive, spec *annotations.RateLimit) {
	var rate, values fields
	rate.add("Count", integer(spec.Rate.Count))
	rate.add("Per", duration(spec.Rate.Per))
	values.add("Rate", rate.of(jen.Qual(ratelimitPath, "Rate")))
	values.add("Algorithm", jen.Qual(ratelimitPath, annotations.Exported(spec.Algorithm)))
	values.addIf(spec.Wait > 0, "Wait", duration(spec.Wait))

	configType := jen.Qual(ratelimitPath, "Config")
	cfg := w.configure(d, "RateLimit", configType, values.of(configType))
	limiter := w.fieldFor(d, "Limit", jen.Op("*").Qual(ratelimitPath, "Limiter"))
	w.construct(limiter, jen.Qual(ratelimitPath, "New").Call(w.kit(), w.stateName(d), cfg))

	for _, m := range w.methodsOf(d) {
		m.wrap(spec.Layer(), func(c *call) {
			c.check(w.self(limiter).Dot("Take").Call(c.ctx(), c.keyString(spec.By[m.Method], "ratelimit by")))
			c.proceed()
		})
	}
}
