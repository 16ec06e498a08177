package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// evictForBulk has a direct call of the bulk method evict what a call of b
// would for each element.
func (b *behindWrite) evictForBulk(write *cacheWrite, targetsMethod string) {
	bulk := b.w.methods[b.spec.Bulk]
	bulk.joinTransactions()
	bulk.wrap(annotations.LayerEvict, func(c *call) {
		names := c.locals.child()
		list, one := jen.Id(names.name("t")), jen.Id(names.name("one"))
		targets := jen.Func().Params(jen.Add(list).Op("*").Qual(cachePath, "Targets"), jen.Id("_").Op("*").Add(c.packed())).Block(
			c.forEachElement(one, b.w.self(targetsMethod).Call(list, b.call().Values(one))))
		c.returnPacked(jen.Qual(cachePath, "Write").Call(c.ctxToFinish(), b.w.self(write.field), targets, c.closure()))
	})
}

// addForBulk has a direct call of the bulk method add its elements' keys to the
// filter of the read that b sets.
func (b *behindWrite) addForBulk() {
	set, bulk := b.spec.Set, b.w.methods[b.spec.Bulk]
	f := b.w.filterOf(set.Entry.Method)
	own := f.in(b.w)
	bulk.joinTransactions()
	bulk.wrap(annotations.LayerBloom, func(c *call) {
		names, keyType := c.locals.child(), b.w.typeOf(f.read.keyType)
		all, one := jen.Id(names.name("all")), names.name("one")
		list := keyList{c, f.read, []*annotations.Target{set.Entry.Target}, keyType, func(k jen.Code) jen.Code { return k }}
		ofOne := list.spell(func(*annotations.Var) *jen.Statement { return jen.Id(one) }, names, nil)
		// Afterwards, since the inner method can assign ids through the slice.
		keys := jen.Func().Params(jen.Id("_").Add(c.packed())).Params(jen.Add(all).Index().Add(keyType)).Block(
			c.forEachElement(jen.Id(one), jen.Add(all).Op("=").Append(all, jen.Add(ofOne).Op("..."))),
			jen.Return(all))
		c.returnPacked(jen.Qual(bloomPath, "WriteUnknown").Call(c.ctx(), own, keys, c.closure()))
	})
}

func (c *call) forEachElement(element, body jen.Code) jen.Code {
	return jen.For(jen.List(jen.Id("_"), element).Op(":=").Range().Add(c.arg(c.Args[0]))).Block(body)
}
