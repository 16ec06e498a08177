package templates

import (
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const fallbackPath = runtimePath + "fallback"

func init() { register(emitFallback) }

func emitFallback(w *wrapper, d *annotations.Directive, spec *annotations.Fallback) {
	m := w.methods[d.Method]
	var cfg fields
	cfg.addIf(spec.SetMethod != "", "Preset", jen.True())
	cfg.addIf(spec.Cached, "Cached", jen.True())
	cfg.addIf(len(spec.OK) > 0, "OK", w.errorMatcher(spec.OK))
	field := w.fieldFor(d, "Fallback", jen.Op("*").Qual(fallbackPath, "Method").Types(m.packed()))
	w.construct(field, jen.Qual(fallbackPath, "New").Types(m.packed()).Call(w.kit(), w.stateName(d), cfg.of(jen.Qual(fallbackPath, "Config"))))

	m.wrap(spec.Layer(), func(c *call) {
		sources := fallbackSources(c, spec)
		c.returnPacked(w.self(field).Dot("Call").Call(c.ctx(), c.closure(), sources))
	})
	if spec.Stale > 0 && (spec.Getter == d.Method || !servesStale(spec.Getter)) {
		stale := jen.Add(w.cached(spec.Getter).config).Dot("Stale").Op("=").Add(duration(spec.Stale))
		w.config.defaults = append(w.config.defaults, stale)
	}
	if spec.SetMethod != "" {
		addPresetMethods(m, spec, field)
	}
}

func servesStale(m *annotations.Method) bool {
	f := annotations.Find[*annotations.Fallback](m.Directives)
	return f != nil && f.Stale > 0
}

// fallbackSources spells the fallback.Sources of a call, through a variable unless there are none.
func fallbackSources(c *call, spec *annotations.Fallback) jen.Code {
	var sources fields
	if spec.Stale > 0 {
		sources.add("Stale", staleEntry(c, c.w.cached(spec.Getter)))
	}
	if spec.Func != nil {
		sources.add("Func", fallbackFunc(c, spec.Func))
	}
	t := jen.Qual(fallbackPath, "Sources").Types(c.packed())
	if len(sources) == 0 {
		return t.Values()
	}
	name := jen.Id(c.local("sources"))
	c.add(jen.Add(name).Op(":=").Add(t).Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, sources...))
	return name
}

func staleEntry(c *call, r *cachedRead) jen.Code {
	options, batch := r.spec.Options, annotations.Find[*annotations.CacheBatch](c.Directives)
	if batch != nil {
		options = batch.Options
	}
	body := jen.Null()
	if options != nil { // such a call bypasses the cache
		zero := c.w.zero(c.Packed)
		if len(c.Values) > 1 {
			zero = c.packed().Values()
		}
		body.If(jen.Len(c.arg(options)).Op(">").Lit(0)).Block(jen.Return(zero, jen.False())).Line()
	}
	if batch != nil {
		body.Return(jen.Qual(cachePath, "StaleMany").Call(jen.Id(c.ctxName), r.cache(), batchLiteral(c, r, batch), c.arg(batch.IDs)))
	} else {
		body.Return(r.cache().Dot("Stale").Call(jen.Id(c.ctxName), r.key(r.env())))
	}
	return jen.Func().Params(c.ctxParam()).Params(c.packed(), jen.Bool()).Block(body)
}

func fallbackFunc(c *call, f *annotations.FallbackFunc) jen.Code {
	body := &call{method: c.method, locals: c.locals.child(), isPacked: true, hasCtx: true}
	cause := jen.Id("_")
	var args []jen.Code
	if f.TakesContext {
		args = append(args, body.ctx())
	}
	for i := 0; f.TakesArgs && i < len(c.Args); i++ {
		args = append(args, c.arg(c.Args[i]))
	}
	if f.Variadic {
		args[len(args)-1] = jen.Add(args[len(args)-1]).Op("...")
	}
	if f.TakesError {
		cause = jen.Id(body.local("cause"))
		args = append(args, cause)
	}

	var invocation *jen.Statement
	if f.Method != nil {
		invocation = c.w.self(f.Method.Name).Call(args...)
	} else {
		invocation = constantExpr(f.Expr).Call(args...)
	}
	if f.HasError {
		body.returnDeclared(invocation)
	} else {
		returnSuccess(body, invocation)
	}
	return jen.Func().Params(c.ctxParam(), jen.Add(cause).Error()).Params(c.packed(), jen.Error()).Block(body.body...)
}

// returnSuccess ends the function with an expression that has the method's values and no error.
func returnSuccess(c *call, expr jen.Code) {
	var values []jen.Code
	switch len(c.Values) {
	case 0:
		c.add(expr)
	case 1:
		values = append(values, expr)
	default:
		for range c.Values {
			values = append(values, jen.Id(c.local("result")))
		}
		c.add(jen.List(values...).Op(":=").Add(expr))
	}
	c.returnValues(values, jen.Nil())
}

func addPresetMethods(m *method, spec *annotations.Fallback, field string) {
	w, names := m.w, m.w.newScope()
	ctx := jen.Id(names.name("ctx"))
	ctxParam := jen.Add(ctx).Qual("context", "Context")
	params, packed := m.valuesAsParams(names)

	doc := fmt.Sprintf("%s stores what %s returns on every instance when it fails, whatever its arguments.", spec.SetMethod, m.Name)
	w.addMethod(spec.SetMethod, doc).Params(append([]jen.Code{ctxParam}, params...)...).Error().
		Block(jen.Return(w.self(field).Dot("Set").Call(ctx, packed)))
	w.addMethod(spec.ClearMethod, fmt.Sprintf("%s removes what %s stored.", spec.ClearMethod, spec.SetMethod)).Params(ctxParam).Error().
		Block(jen.Return(w.self(field).Dot("Clear").Call(ctx)))
}
