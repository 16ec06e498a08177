package templates

import (
	"go/types"
	"slices"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

func init() {
	register(func(w *wrapper, d *annotations.Directive, _ *annotations.Evict) { w.write(d.Method) })
	register(func(w *wrapper, d *annotations.Directive, _ *annotations.WriteThrough) { w.write(d.Method) })
}

// A cacheWrite is all of one method's evict and write-through lines, which
// share one cache.Write.
type cacheWrite struct {
	*method
	evicts  []*annotations.Evict
	through *annotations.WriteThrough
	// field is the wrapper's *cache.Writer.
	field string
}

// write returns the generated side of a method that evicts, and adds its layer.
func (w *wrapper) write(plan *annotations.Method) *cacheWrite {
	type writeOf struct{ *annotations.Method }
	return once(w.file, writeOf{plan}, func() *cacheWrite {
		cw := &cacheWrite{
			method:  w.methods[plan],
			evicts:  annotations.EvictsOf(plan),
			through: annotations.StoredBy(plan),
		}
		d, noun := annotations.Named(plan.Directives, "evict"), "Evict"
		switch {
		case d == nil && cw.through != nil:
			d, noun = annotations.Named(plan.Directives, "cache"), "Cache"
		case d == nil:
			d = annotations.Named(plan.Directives, "bloom")
		}
		config := w.configure(d, noun, jen.Qual(cachePath, "WriteConfig"), cw.defaults())
		cw.field = w.fieldFor(d, "Writer", jen.Op("*").Qual(cachePath, "Writer"))
		w.construct(cw.field, jen.Qual(cachePath, "NewWriter").Call(w.kit(), jen.Lit(plan.StateName()), config))
		cw.joinTransactions()
		cw.wrap(annotations.LayerEvict, func(c *call) {
			c.returnPacked(jen.Qual(cachePath, "Write").Call(c.ctxToFinish(), w.self(cw.field), cw.targetsFunc(c), c.closure()))
		})
		return cw
	})
}

func (cw *cacheWrite) defaults() jen.Code {
	var delay time.Duration
	fails := cw.through != nil && cw.through.OutageFail
	for _, e := range cw.evicts {
		delay, fails = max(delay, e.Delay), fails || e.OutageFail
	}
	var values fields
	values.addIf(delay > 0, "Delay", duration(delay))
	values.addIf(fails, "Outage", jen.Qual(cachePath, "OutageFail"))
	if len(values) == 0 {
		return nil
	}
	return values.of(jen.Qual(cachePath, "WriteConfig"))
}

// targetsFunc is the func(*cache.Targets, *R) that lists what the call
// invalidates: first what the arguments name, then what needs the results.
func (cw *cacheWrite) targetsFunc(c *call) jen.Code {
	names := c.locals.child()
	t := &targets{call: c, names: names, list: names.name("t")}
	returned, result := names.name("returned"), names.name("result")
	t.in = c.envAfter(c.unpack(jen.Id(result)))

	var early, untilReturned, late []jen.Code
	for _, e := range cw.evicts {
		early, late = append(early, t.evict(e, false)...), append(late, t.evict(e, true)...)
	}
	if set := cw.through; set != nil && !set.Entry.UsesResults() && !set.Value.UsesResults() {
		early = append(early, t.store(&set.Setter)...)
	} else if set != nil {
		if late = append(late, t.store(&set.Setter)...); !set.Entry.UsesResults() {
			untilReturned = t.remove(set.Entry)
		}
	}
	if len(late) == 0 {
		returned = "_"
	} else {
		early = append(early,
			jen.If(jen.Id(returned).Op("==").Nil()).Block(append(untilReturned, jen.Return())...),
			jen.Id(result).Op(":=").Op("*").Id(returned))
	}
	return jen.Func().Params(jen.Id(t.list).Op("*").Qual(cachePath, "Targets"), jen.Id(returned).Op("*").Add(c.packed())).
		Block(append(early, late...)...)
}

// targets writes the statements that add to a *cache.Targets.
type targets struct {
	*call
	list  string // its variable
	in    env
	names *scope
}

// evict adds those of a line's targets and tags that use the results, or else the others.
func (t *targets) evict(e *annotations.Evict, useResults bool) []jen.Code {
	var statements []jen.Code
	for _, target := range e.Targets {
		if target.UsesResults() == useResults {
			statements = append(statements, t.remove(target)...)
		}
	}
	for _, tag := range e.Tags {
		if tag.UsesResults() == useResults {
			statements = append(statements, eachTag(tag, t.in, t.names, func(tag jen.Code) jen.Code { return jen.Id(t.list).Dot("Tags").Call(tag) })...)
		}
	}
	return statements
}

func (t *targets) remove(e *annotations.Eviction) []jen.Code {
	each := newLoops(t.in, t.names)
	statement := t.removal(e, each)
	return t.in.guarded(annotations.GuardsOf(e.Exprs()...), each.round(statement))
}

func (t *targets) removal(e *annotations.Eviction, each *loops) jen.Code {
	keys, key := t.w.cached(e.Method).keys(), t.targetKey(e.Target, each)
	if e.Pattern == nil {
		return keys.Dot("Evict").Call(jen.Id(t.list), key)
	}
	return keys.Dot("EvictMatching").Call(jen.Id(t.list), jen.Lit(slices.Index(e.Cache.Patterns, e.Pattern)), key)
}

// store adds the entry of set= with its value, or without if a pointer on the way to that is nil.
func (t *targets) store(s *annotations.Setter) []jen.Code {
	read, each := t.w.cached(s.Entry.Method), newLoops(t.in, t.names)
	key, guards := t.targetKey(s.Entry.Target, each), annotations.GuardsOf(s.Entry.Exprs()...)
	statement := read.cache().Dot("StoreMissing").Call(jen.Id(t.list), key)
	if !s.Missing {
		statement = read.cache().Dot("Store").Call(jen.Id(t.list), key, read.entryValue(t.in.expr(s.Value)))
	}
	if more := annotations.GuardsOf(append(s.Entry.Exprs(), s.Value)...)[len(guards):]; len(more) > 0 {
		statement = jen.If(t.in.holds(more)).Block(statement).Else().Block(t.removal(s.Entry, each))
	}
	return t.in.guarded(guards, statement)
}

// entryValue makes the read's packed results from the value of a Setter.
func (r *cachedRead) entryValue(value jen.Code) jen.Code {
	if r.ReportsFound() {
		return r.pack([]jen.Code{value, jen.True()})
	}
	return value
}

// targetKey spells a target as a value of its read's key type. What matches
// anything is left zero, and each gets a loop for every argument with "...".
func (c *call) targetKey(target *annotations.Target, each *loops) *jen.Statement {
	return c.keyIn(c.w.cached(target.Method), target, each)
}

// keyIn is targetKey for a read that has the target's parameters.
func (c *call) keyIn(read *cachedRead, target *annotations.Target, each *loops) *jen.Statement {
	return read.key(func(v *annotations.Var) *jen.Statement {
		if v == read.Context {
			return c.ctx()
		}
		return c.w.argument(target.Args[slices.Index(read.Args, v)], each)
	})
}

func (w *wrapper) argument(a *annotations.Argument, each *loops) *jen.Statement {
	switch {
	case a.IsAny():
		return nil
	case a.Value != nil:
		return each.value(a.Value, a.Spread)
	}
	var values fields
	for _, field := range a.Fields {
		values.add(field.Name, w.argument(field, each))
	}
	if pointer, ok := a.Type.Underlying().(*types.Pointer); ok {
		return jen.Op("&").Add(values.of(w.typeOf(pointer.Elem())))
	}
	return values.of(w.typeOf(a.Type))
}
