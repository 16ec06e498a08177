package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

func init() { register(emitCacheBatch) }

func emitCacheBatch(w *wrapper, d *annotations.Directive, spec *annotations.CacheBatch) {
	m, getter := w.methods[d.Method], w.cached(spec.Getter)
	m.joinTransactions()
	m.wrap(spec.Layer(), func(c *call) {
		load := c.asMethod("load" + annotations.Exported(m.Name))
		c.bypassWith(spec.Options, load)
		batch := c.local("batch")
		c.add(jen.Id(batch).Op(":=").Add(batchLiteral(c, getter, spec)))
		// The closure's parameter hides the method's, so the same call loads only the missing ids.
		loader := jen.Func().Params(c.ctxParam(), c.arg(spec.IDs).Index().Add(w.typeOf(spec.ID.Type))).
			Params(w.typeOf(m.Packed.Underlying()), jen.Error()).
			Block(jen.Return(w.self(load).Call(append([]jen.Code{jen.Id(c.ctxName)}, c.passParams(c.Args)...)...)))
		c.returnPacked(jen.Qual(cachePath, "GetMany").Call(c.ctx(), getter.cache(), jen.Id(batch), c.arg(spec.IDs), loader))
	})
}

// batchLiteral is the cache.Batch that relates the call's ids and elements to the getter's.
func batchLiteral(c *call, getter *cachedRead, spec *annotations.CacheBatch) jen.Code {
	idType, element := c.w.typeOf(spec.ID.Type), c.w.typeOf(getter.Values[0].Type)
	same := func(t jen.Code) jen.Code { return jen.Qual(cachePath, "Same").Types(t) }
	wrap, unwrap := same(element), same(element)
	if getter.ReportsFound() {
		v := c.locals.child().name("v")
		wrap = jen.Func().Params(jen.Id(v).Add(element)).Add(getter.packed()).Block(jen.Return(getter.pack([]jen.Code{jen.Id(v), jen.True()})))
		unwrap = jen.Func().Params(jen.Id(v).Add(getter.packed())).Add(element).Block(jen.Return(getter.unpack(jen.Id(v))[0]))
	}
	var values fields
	values.add("Key", batchKey(c, getter, spec))
	values.add("Wrap", wrap)
	values.add("Unwrap", unwrap)
	return jen.Qual(cachePath, "Batch").Types(idType, element, c.w.typeOf(getter.keyType), getter.packed()).Add(lines(values))
}

// batchKey is the function from one of the call's ids to the getter's key type.
func batchKey(c *call, getter *cachedRead, spec *annotations.CacheBatch) jen.Code {
	idType := c.w.typeOf(spec.ID.Type)
	if getter.isPlain() {
		return jen.Qual(cachePath, "Same").Types(idType)
	}
	id := c.locals.child().name("id")
	return jen.Func().Params(jen.Id(id).Add(idType)).Add(c.w.typeOf(getter.keyType)).Block(jen.Return(getter.key(func(v *annotations.Var) *jen.Statement {
		switch {
		case v == spec.ID:
			return jen.Id(id)
		case v == getter.Context:
			return c.ctx()
		case spec.Shared[v] != nil:
			return c.arg(spec.Shared[v])
		}
		return nil
	})))
}
