package templates

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const bloomPath = runtimePath + "bloom"

func init() {
	register(emitBloom)
	register(func(*wrapper, *annotations.Directive, *annotations.BloomAdd) {}) // the filter's line emits its writes
}

// A filter is the generated side of one guarded read.
type filter struct {
	read *cachedRead // without a cache line, only its key is there
	spec *annotations.Bloom
}

func emitBloom(w *wrapper, d *annotations.Directive, spec *annotations.Bloom) {
	f := w.filterOf(d.Method)
	f.guard()
	f.addRebuildMethod()
	for _, other := range w.iface.Methods {
		if batch := annotations.Find[*annotations.CacheBatch](other.Directives); batch != nil && batch.Getter == d.Method {
			f.guardBatch(w.methods[other], batch)
		}
	}
	for _, write := range spec.Writes {
		f.addFrom(w.methodOf(write.Method), write)
	}
}

// methodOf returns the generated side of a method of any of the package's interfaces.
func (g *generator) methodOf(m *annotations.Method) *method {
	return g.wrappers[&m.Interface.Decl].methods[m]
}

// filterOf returns nil if the read has no filter.
func (w *wrapper) filterOf(read *annotations.Method) *filter {
	spec := annotations.Find[*annotations.Bloom](read.Directives)
	if spec == nil {
		return nil
	}
	return once(w.file, spec, func() *filter {
		if annotations.CacheOf(read) != nil {
			return &filter{w.cached(read), spec}
		}
		keyed := &cachedRead{method: w.methods[read], spec: spec.Key}
		keyed.declareKeyType()
		return &filter{keyed, spec}
	})
}

// in is the *bloom.Filter in w, which is the read's wrapper or that of a write.
func (f *filter) in(w *wrapper) *jen.Statement {
	type filterIn struct {
		*filter
		*wrapper
	}
	return w.self(once(w.file, filterIn{f, w}, func() string {
		read, configType := f.read, jen.Qual(bloomPath, "Config")
		var values fields
		values.add("N", integer(f.spec.N))
		values.add("FP", jen.Lit(f.spec.FP))
		config := values.of(configType)
		if w == read.w {
			i := slices.IndexFunc(read.Directives, func(d *annotations.Directive) bool { return d.Spec == f.spec })
			line := *read.Directives[i]
			line.Ordinal = 1
			config = w.configure(&line, "Bloom", configType, config)
		}
		field := w.field(annotations.Unexported(read.Name)+"Bloom", jen.Op("*").Qual(bloomPath, "Filter").Types(w.typeOf(read.keyType)))
		name := w.scopedFor(read.Interface, read.StateName()+"."+f.spec.KeyFormat())
		w.construct(field, jen.Qual(bloomPath, "New").Call(w.kit(), name, config, read.keys().Dot("Key")))
		return field
	}))
}

func (f *filter) guard() {
	read := f.read
	own := f.in(read.w)
	read.joinTransactions()
	read.wrap(annotations.LayerBloom, func(c *call) {
		notFound := jen.Nil()
		if f.spec.NotFound != nil {
			notFound = constantExpr(f.spec.NotFound)
		}
		absent := own.Dot("Absent").Call(c.ctx(), read.key(read.env()))
		c.add(jen.If(c.withoutOptions(f.spec.Key.Options, absent)).Block(c.failing(notFound)))
		c.proceed()
	})
}

// withoutOptions is the condition that the call passes no options, which could widen its search, and that more hold.
func (c *call) withoutOptions(options *annotations.Var, more ...jen.Code) *jen.Statement {
	if options != nil {
		more = slices.Insert(more, 0, jen.Code(jen.Len(c.arg(options)).Op("==").Lit(0)))
	}
	return join("&&", more)
}

func (f *filter) guardBatch(m *method, batch *annotations.CacheBatch) {
	m.wrap(annotations.LayerBloom, func(c *call) {
		ids := c.arg(batch.IDs)
		narrow := jen.Add(ids).Op("=").Qual(bloomPath, "Possible").Call(c.ctx(), f.in(m.w), ids, batchKey(c, f.read, batch))
		if batch.Options != nil {
			narrow = jen.If(c.withoutOptions(batch.Options)).Block(narrow)
		}
		c.add(narrow)
		c.proceed()
	})
}

func (f *filter) addFrom(m *method, write *annotations.BloomWrite) {
	own := f.in(m.w)
	m.joinTransactions()
	if len(annotations.EvictsOf(m.Method)) > 0 {
		m.w.write(m.Method)
	}
	m.wrap(annotations.LayerBloom, func(c *call) {
		list := keyList{c, f.read, write.Targets, c.w.typeOf(f.read.keyType), func(k jen.Code) jen.Code { return k }}
		switch {
		case !write.Unknown:
			c.returnPacked(jen.Qual(bloomPath, "Write").Call(c.ctx(), own, list.before(), c.closure()))
		case write.FromResult:
			c.returnPacked(jen.Qual(bloomPath, "WriteResult").Call(c.ctx(), own, c.w.errorMatcher(write.Rejected), list.after(), c.closure()))
		default:
			c.returnPacked(jen.Qual(bloomPath, "WriteUnknown").Call(c.ctx(), own, list.after(), c.closure()))
		}
	})
}

func (f *filter) addRebuildMethod() {
	w, names := f.read.w, f.read.w.newScope()
	ctx, keys := jen.Id(names.name("ctx")), jen.Id(names.name("keys"))
	doc := fmt.Sprintf("%s replaces the filter of %s by one that holds keys, which must list every row that exists.", f.spec.RebuildMethod, f.read.Name)
	w.addMethod(f.spec.RebuildMethod, doc).
		Params(jen.Add(ctx).Qual("context", "Context"), jen.Add(keys).Qual("iter", "Seq2").Types(w.typeOf(f.read.keyType), jen.Error())).Error().
		Block(jen.Return(f.in(w).Dot("Rebuild").Call(ctx, keys)))
}
