package templates

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

func init() { register(emitWriteBehind) }

// A behindWrite is the generated side of one write-behind method.
type behindWrite struct {
	*method
	spec *annotations.WriteBehind

	field    string   // the wrapper's *writebehind.Method
	callType string   // the struct of the arguments
	members  []string // its fields, by place in Args
	apply    string   // the method that runs the layers below the queue
}

func emitWriteBehind(w *wrapper, d *annotations.Directive, spec *annotations.WriteBehind) {
	type flushOf struct{ *wrapper }
	once(w.file, flushOf{w}, func() bool { w.addFlushMethod(spec.FlushMethod); return true })
	if spec.Queue.Read != nil {
		once(w.file, spec.Queue, func() bool { w.emitQueue(spec.Queue); return true })
	}

	b := &behindWrite{method: w.methods[d.Method], spec: spec, apply: w.members.name("apply" + annotations.Exported(d.Method.Name))}
	b.declareCallType()
	b.field = w.fieldFor(d, "Behind", jen.Op("*").Qual(writeBehindPath, "Method").Types(b.call()))
	config := w.configure(d, "WriteBehind", jen.Qual(writeBehindPath, "Config"), b.defaults())
	w.construct(b.field, jen.Qual(writeBehindPath, "NewMethod").Call(w.queue(spec.Queue), jen.Lit(b.Name), config, b.handler()))
	w.onStart(w.self(b.field).Dot("Start").Call())
	b.joinTransactions()
	b.wrap(spec.Layer(), b.enqueue)
	if spec.BulkAdds {
		b.addForBulk()
	}

	w.addMethod(spec.QueueMethod, fmt.Sprintf("%s returns the queue that holds the calls of %s, and their dead letters.", spec.QueueMethod, b.Name)).
		Params().Op("*").Qual(writeBehindPath, "Queue").Block(jen.Return(w.queue(spec.Queue)))
}

func (b *behindWrite) declareCallType() {
	var list []jen.Code
	names := newScope(nil)
	for _, v := range b.Args {
		name := names.name(annotations.Exported(v.Name))
		b.members = append(b.members, name)
		list = append(list, jen.Id(name).Add(b.w.typeOf(v.Type)).Tag(map[string]string{"json": v.Name}))
	}
	b.callType = b.w.names.name(annotations.Unexported(b.w.decl.Wrapper) + annotations.Exported(b.Name) + "Call")
	b.w.declare(comment(b.callType + " is a call of " + b.Name + ", as it is queued.").Type().Id(b.callType).Add(b.w.typeParams()).Struct(list...))
}

func (b *behindWrite) call() *jen.Statement { return jen.Id(b.callType).Add(b.w.typeArgs()) }

// argsOf reads the parameters from the variable that holds a call.
func (b *behindWrite) argsOf(variable string) env {
	return func(v *annotations.Var) *jen.Statement {
		return jen.Id(variable).Dot(b.members[slices.Index(b.Args, v)])
	}
}

func (b *behindWrite) defaults() jen.Code {
	var values fields
	values.add("Flush", duration(b.spec.Flush))
	values.add("Queue", integer(b.spec.Bound))
	values.add("Attempts", integer(b.spec.Attempts))
	values.add("Timeout", duration(b.spec.Timeout))
	values.add("Workers", integer(b.spec.Workers))
	values.addIf(b.spec.Memory, "Durability", jen.Qual(writeBehindPath, "Memory"))
	return values.of(jen.Qual(writeBehindPath, "Config"))
}

func (b *behindWrite) handler() jen.Code {
	var values fields
	values.addIf(b.spec.Coalesces, "Kind", jen.Qual(writeBehindPath, "Replaces"))
	values.addIf(!b.spec.Coalesces && b.spec.Set != nil, "Kind", jen.Qual(writeBehindPath, "Sets"))
	values.add("Apply", b.w.self(b.apply))
	if b.spec.Bulk != nil {
		values.add("Bulk", b.w.self(b.addBulkMethod()))
	}
	if set := b.spec.Set; set != nil && set.Missing && len(set.Entry.Cache.NotFound) > 0 {
		values.add("Gone", b.w.errorMatcher(set.Entry.Cache.NotFound))
	}
	if b.spec.Set != nil || annotations.Named(b.Directives, "evict") != nil {
		write := b.w.write(b.Method)
		targets := b.addTargetsMethod(write)
		values.add("Targets", b.w.self(targets))
		values.add("Writer", b.w.self(write.field))
		if b.spec.BulkEvicts {
			b.evictForBulk(write, targets)
		}
	}
	return jen.Qual(writeBehindPath, "Handler").Types(b.call()).Add(lines(values))
}

// addTargetsMethod lists what a flush evicts. It stores nothing, since a later call may be queued.
func (b *behindWrite) addTargetsMethod(write *cacheWrite) string {
	name, names := b.w.members.name(annotations.Unexported(b.Name)+"Targets"), b.names.child()
	queued := names.name("call")
	t := &targets{call: &call{method: b.method}, list: names.name("t"), in: b.argsOf(queued), names: names}
	var body []jen.Code
	for _, e := range write.evicts {
		body = append(body, t.evict(e, false)...)
	}
	if b.spec.Set != nil {
		body = append(body, t.remove(b.spec.Set.Entry)...)
	}
	b.w.addMethod(name, "").Params(jen.Id(t.list).Op("*").Qual(cachePath, "Targets"), jen.Id(queued).Add(b.call())).Block(body...)
	return name
}

// addBulkMethod hands calls to the layers of the bulk method that lie below its cache.
func (b *behindWrite) addBulkMethod() string {
	w, bulk, names := b.w, b.w.methods[b.spec.Bulk], b.w.newScope()
	type belowOf struct{ *method }
	below := once(w.file, belowOf{bulk}, func() *jen.Statement {
		name := jen.Null() // known once that method is written
		bulk.wrap(annotations.LayerQueue, func(c *call) {
			split := c.asMethod("call" + annotations.Exported(bulk.Name))
			name.Id(split)
			c.returnPacked(w.self(split).Call(append([]jen.Code{c.ctx()}, c.passParams(c.Args)...)...))
		})
		return name
	})
	ctx, calls, args, i, err := jen.Id(names.name("ctx")), names.name("calls"), names.name("args"), names.name("i"), jen.Id(names.name("err"))
	passed := jen.Id(args)
	if bulk.Args[0].Variadic {
		passed.Op("...")
	}
	name := w.members.name(b.apply + "InBulk")
	w.addMethod(name, "").Params(jen.Add(ctx).Qual("context", "Context"), jen.Id(calls).Index().Add(b.call())).Error().Block(
		jen.Id(args).Op(":=").Make(w.typeOf(bulk.Args[0].Type), jen.Len(jen.Id(calls))),
		jen.For(jen.Id(i).Op(":=").Range().Id(calls)).Block(jen.Id(args).Index(jen.Id(i)).Op("=").Id(calls).Index(jen.Id(i)).Dot(b.members[0])),
		jen.List(jen.Id("_"), err).Op(":=").Id(w.receiver).Op(".").Add(below).Call(ctx, passed),
		jen.Return(err),
	)
	return name
}

// enqueue is the layer that queues the call, and leaves the remaining layers to the flush.
func (b *behindWrite) enqueue(c *call) {
	b.splitApplyMethod(c)
	var values fields
	for i, v := range b.Args {
		values.add(b.members[i], c.arg(v))
	}
	method, args, apply := b.w.self(b.field), values.of(b.call()), b.w.self(b.apply)
	set := b.spec.Set
	if set == nil {
		c.returnDeclared(method.Dot("Add").Call(c.ctx(), c.keyString(b.spec.By, "cache by"), args, apply))
		return
	}
	for _, e := range set.Entry.Exprs() {
		c.require(e, "cache set")
	}
	read := b.w.cached(set.Entry.Method)
	key := read.queueKey(c.targetKey(set.Entry.Target, newLoops(c.env(), c.locals)))
	if set.Missing {
		c.returnDeclared(method.Dot("Add").Call(c.ctx(), key, args, apply))
		return
	}
	value := read.entryValue(c.require(set.Value, "cache value"))
	if !read.ReturnsPointer() || !types.Identical(set.Value.Type, read.Packed) {
		// Through a pointer of the read's own type, so that JSON writes it as it will be read.
		name := c.local("value")
		c.add(jen.Var().Id(name).Add(read.packed()).Op("=").Add(value))
		value = jen.Op("&").Id(name)
	}
	c.returnDeclared(method.Dot("Set").Call(c.ctx(), key, args, value, apply))
}

func (b *behindWrite) splitApplyMethod(c *call) {
	below := &call{method: b.method, locals: b.names.child(), inner: c.inner, rest: c.rest, hasCtx: true}
	queued := below.local("call")
	for _, v := range b.Args {
		below.add(c.arg(v).Op(":=").Add(b.argsOf(queued)(v)))
	}
	at := len(c.split)
	below.proceed()
	decl := b.w.methodHead(b.apply, "").Params(c.ctxParam(), jen.Id(queued).Add(b.call())).Error().Block(below.body...)
	c.split = slices.Insert(c.split, at, jen.Code(decl))
}
