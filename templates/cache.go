package templates

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const cachePath = runtimePath + "cache"

func init() { register(emitCache) }

// A cachedRead is the generated side of one cached method. Any directive gets
// it from [generator.cached], whichever of the two lines comes first.
type cachedRead struct {
	*method
	spec *annotations.Cache

	// field is the wrapper's *cache.Method.
	field string
	// config is the constructor's cache.Config. A directive may change it with
	// w.configure's defaults; it is read after the user's options have run.
	config *jen.Statement
	// carried are the parameters that make up the cache's key type.
	carried []*annotations.Var
	keyType types.Type
}

// cached returns the generated side of a method for which annotations.CacheOf is not nil.
func (g *generator) cached(plan *annotations.Method) *cachedRead {
	w := g.wrappers[&plan.Interface.Decl]
	return once(w.file, annotations.CacheOf(plan), func() *cachedRead {
		d := annotations.Named(plan.Directives, "cache")
		r := &cachedRead{method: w.methods[plan], spec: annotations.CacheOf(plan)}
		r.declareKeyType()
		r.field = w.fieldFor(d, "Cache", jen.Op("*").Qual(cachePath, "Method").Types(w.typeOf(r.keyType), r.packed()))
		r.config = w.configure(d, "Cache", jen.Qual(cachePath, "Config"), r.defaults())
		return r
	})
}

// cache is the wrapper's *cache.Method.
func (r *cachedRead) cache() *jen.Statement { return r.w.self(r.field) }

func (r *cachedRead) defaults() jen.Code {
	var values fields
	values.add("TTL", duration(r.spec.TTL))
	values.addIf(r.spec.Jitter > 0, "Jitter", jen.Lit(r.spec.Jitter))
	values.addIf(r.spec.NotFoundTTL > 0, "NotFoundTTL", duration(r.spec.NotFoundTTL))
	values.addIf(r.spec.Local > 0, "Local", duration(r.spec.Local))
	values.add("LocalSize", byteSize(r.spec.LocalSize))
	values.addIf(r.spec.OutageFail, "Outage", jen.Qual(cachePath, "OutageFail"))
	return values.of(jen.Qual(cachePath, "Config"))
}

func byteSize(n int64) jen.Code {
	if n%(1<<20) == 0 {
		return integer(n >> 20).Op("<<").Lit(20)
	}
	return integer(n)
}

func emitCache(w *wrapper, d *annotations.Directive, spec *annotations.Cache) {
	r := w.cached(d.Method)
	constructor := "New"
	if r.isComparable() {
		constructor = "NewComparable"
	}
	w.construct(r.field, jen.Qual(cachePath, constructor).Call(w.kit(), r.runtimeSpec(), r.config))
	r.joinTransactions()
	r.addEvictMethod()
	r.wrap(spec.Layer(), func(c *call) {
		load := c.asMethod("load" + annotations.Exported(r.Name))
		c.bypassWith(spec.Options, load)
		get := "Get"
		if spec.ReadThrough {
			get = "GetAhead"
			r.addPreloadMethod(load)
		}
		c.returnPacked(r.cache().Dot(get).Call(c.ctxToFinish(), r.key(r.env()), r.loader(load)))
	})
}

// bypassWith has a call that passes any options go straight to the method load.
func (c *call) bypassWith(options *annotations.Var, load string) {
	if options == nil {
		return
	}
	direct := *c
	direct.locals, direct.body = c.locals.child(), nil
	direct.returnPacked(c.w.self(load).Call(append([]jen.Code{c.ctx()}, c.passParams(c.Args)...)...))
	c.add(jen.If(jen.Len(c.arg(options)).Op(">").Lit(0)).Block(direct.body...))
}

// ctxToFinish is the context for a runtime function that gives up when its
// context ends. A method without an error result could not report that.
func (c *call) ctxToFinish() *jen.Statement {
	if c.HasError || c.Context == nil {
		return c.ctx()
	}
	return jen.Qual("context", "WithoutCancel").Call(c.ctx())
}

// loader adapts the method load to a func(ctx, K) (V, error). Parameters that
// the key type does not carry come from the enclosing method.
func (r *cachedRead) loader(load string) jen.Code {
	if len(r.Args) == 1 && slices.Equal(r.carried, r.Args) && !r.Args[0].Variadic {
		return r.w.self(load)
	}
	names := r.names.child()
	k, in := r.keyParam(names)
	args := []jen.Code{jen.Id(r.ctxName)}
	for _, v := range r.Args {
		if v == r.spec.Options {
			continue
		}
		if args = append(args, in(v)); v.Variadic {
			args[len(args)-1] = in(v).Op("...")
		}
	}
	return jen.Func().Params(r.ctxParam(), k).Params(r.packed(), jen.Error()).Block(jen.Return(r.w.self(load).Call(args...)))
}

func (r *cachedRead) addEvictMethod() {
	name := r.spec.EvictMethod
	keyed := func(v *annotations.Var) *jen.Statement {
		if slices.Contains(r.spec.Keyed, v) {
			return r.arg(v)
		}
		return nil
	}
	r.w.addMethod(name, fmt.Sprintf("%s removes an entry of %s, on every instance.", name, r.Name)).
		Params(append([]jen.Code{r.ctxParam()}, r.declareParams(r.spec.Keyed)...)...).Error().
		Block(jen.Return(r.cache().Dot("Evict").Call(r.w.bound(jen.Id(r.ctxName)), r.key(keyed))))
}

func (r *cachedRead) addPreloadMethod(load string) {
	name, names := r.spec.PreloadMethod, r.names.child()
	keys, ctx := jen.Id(names.name("keys")), jen.Id(r.ctxName)
	var body []jen.Code
	all := keys
	if slices.Contains(r.carried, r.Context) {
		k, yield := jen.Id(names.name("k")), jen.Id(names.name("yield"))
		all = jen.Id(names.name("withContext"))
		body = append(body, jen.Add(all).Op(":=").Func().Params(jen.Add(yield).Func().Params(r.w.typeOf(r.keyType)).Bool()).Block(
			jen.Add(keys).Call(jen.Func().Params(jen.Add(k).Add(r.w.typeOf(r.keyType))).Bool().Block(
				jen.Add(k).Dot(r.keyField(r.Context)).Op("=").Add(ctx),
				jen.Return(jen.Add(yield).Call(k))))))
	}
	r.w.addMethod(name, fmt.Sprintf("%s loads the entries of %s that are not cached yet.", name, r.Name)).
		Params(r.ctxParam(), jen.Add(keys).Qual("iter", "Seq").Types(r.w.typeOf(r.keyType))).Error().
		Block(append(body, jen.Return(r.cache().Dot("Preload").Call(r.w.bound(ctx), all, r.loader(load))))...)
}
