package templates

import (
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const writeBehindPath = runtimePath + "writebehind"

// queue is the *writebehind.Queue in w, which is the wrapper of its methods or of a direct write.
func (w *wrapper) queue(q *annotations.Queue) *jen.Statement {
	type queueIn struct {
		*annotations.Queue
		*wrapper
	}
	return w.self(once(w.file, queueIn{q, w}, func() string {
		want, state := "queue", q.Interface.StateName()
		if q.Read != nil {
			want, state = annotations.Unexported(q.Read.Name)+"Queue", q.Read.StateName()
		}
		field := w.field(want, jen.Op("*").Qual(writeBehindPath, "Queue"))
		w.construct(field, jen.Qual(writeBehindPath, "Open").Call(w.kit(), w.scopedFor(q.Interface, state)))
		return field
	}))
}

// emitQueue adds what a queue with a read asks of other methods.
func (w *wrapper) emitQueue(q *annotations.Queue) {
	read := w.cached(q.Read)
	view := w.field(annotations.Unexported(read.Name)+"View", jen.Op("*").Qual(writeBehindPath, "View").Types(w.typeOf(read.keyType), read.packed()))
	w.onStart(w.self(view).Op("=").Qual(writeBehindPath, "NewView").Call(w.queue(q), read.cache()))
	if f := w.filterOf(q.Read); f != nil {
		w.onStart(f.in(w).Dot("Include").Call(w.queue(q).Dot("Keys")))
	}
	read.wrap(annotations.LayerQueue, func(c *call) {
		load := jen.Func().Params(c.ctxParam(), jen.Id("_").Add(w.typeOf(read.keyType))).Params(c.packed(), jen.Error()).Block(c.nested(true)...)
		c.returnPacked(w.self(view).Dot("Get").Call(c.ctx(), read.key(read.env()), load))
	})
	for _, m := range w.iface.Methods {
		if batch := annotations.Find[*annotations.CacheBatch](m.Directives); batch != nil && batch.Getter == q.Read {
			w.methods[m].wrap(annotations.LayerQueue, func(c *call) { viewBatch(c, view, read, batch) })
		}
	}
	for _, direct := range q.Direct {
		waitForQueue(w.methodOf(direct.Method), q, direct)
	}
}

func viewBatch(c *call, view string, getter *cachedRead, spec *annotations.CacheBatch) {
	w, batch := c.w, c.local("batch")
	c.add(jen.Id(batch).Op(":=").Add(batchLiteral(c, getter, spec)))
	// The closure's parameter hides the method's, as in the cache's layer.
	load := jen.Func().Params(c.ctxParam(), c.arg(spec.IDs).Index().Add(w.typeOf(spec.ID.Type))).
		Params(w.typeOf(c.Packed.Underlying()), jen.Error()).Block(c.nested(true)...)
	c.returnPacked(jen.Qual(writeBehindPath, "GetMany").Call(c.ctx(), w.self(view), jen.Id(batch), c.arg(spec.IDs), load))
}

func waitForQueue(m *method, q *annotations.Queue, direct *annotations.DirectWrite) {
	queue, read := m.w.queue(q), m.w.cached(q.Read)
	m.wrap(annotations.LayerDirect, func(c *call) {
		list := keyList{c, read, direct.Targets, jen.String(), read.queueKey}
		switch {
		case !direct.Unknown:
			c.returnPacked(jen.Qual(writeBehindPath, "Direct").Call(c.ctx(), queue, list.before(), c.closure()))
		case !direct.Wildcard:
			c.returnPacked(jen.Qual(writeBehindPath, "DirectUnknown").Call(c.ctx(), queue, list.after(), c.closure()))
		case len(direct.Targets) > 0:
			c.returnPacked(jen.Qual(writeBehindPath, "DirectWildcard").Call(c.ctx(), queue, list.after(), c.closure()))
		default:
			c.returnPacked(jen.Qual(writeBehindPath, "DirectWildcard").Call(c.ctx(), queue, jen.Nil(), c.closure()))
		}
	})
}

// queueKey is the key in the read's queue for a value of its key type.
func (r *cachedRead) queueKey(k jen.Code) jen.Code {
	return jen.Qual(writeBehindPath, "Key").Call(r.keys(), k)
}

// addFlushMethod adds the method that flushes all of the interface's queues.
func (w *wrapper) addFlushMethod(name string) {
	ctx := jen.Id(w.newScope().name("ctx"))
	args, seen := []jen.Code{ctx}, map[*annotations.Queue]bool{}
	for _, spec := range annotations.Specs[*annotations.WriteBehind](w.iface.AllDirectives()) {
		if !seen[spec.Queue] {
			seen[spec.Queue], args = true, append(args, w.queue(spec.Queue))
		}
	}
	w.addMethod(name, fmt.Sprintf("%s returns once all the writes that any instance has queued so far are applied.", name)).
		Params(jen.Add(ctx).Qual("context", "Context")).Error().
		Block(jen.Return(jen.Qual(writeBehindPath, "Flush").Call(args...)))
}
