package annotations

import (
	"fmt"
	"go/types"
	"slices"
	"time"
)

var writeBehindOptions = []Option{
	{Name: "by", Kind: KindExpr, Help: "write-behind without set=: the key that orders the calls of a counter or a log"},
	{Name: "flush", Kind: KindDuration, Default: "1s", Help: "write-behind: how often the queue is flushed"},
	{Name: "bulk", Kind: KindMethod, Help: "write-behind: flushes many calls at once, as a slice of their one argument"},
	{Name: "queue", Kind: KindInt, Default: "100000", Help: "write-behind: the most calls and dead letters in the queue"},
	{Name: "attempts", Kind: KindInt, Default: "10", Help: "write-behind: tries before a call becomes a dead letter"},
	{Name: "timeout", Kind: KindDuration, Default: "30s", Help: "write-behind: ends the context of one attempt"},
	{Name: "workers", Kind: KindInt, Default: "8", Help: "write-behind: how many keys are flushed at once"},
	{Name: "durability", Kind: KindEnum, Default: "disk", Values: []string{"disk", "memory"}, Help: "write-behind: memory accepts a Redis that may lose the queue"},
}

func init() {
	cacheModes["writebehind"] = checkWriteBehind
	mode := cacheDefinition.option("mode")
	mode.Values = append(mode.Values, "writebehind")
	cacheDefinition.Options = append(cacheDefinition.Options, writeBehindOptions...)
	cacheDefinition.Examples = append(cacheDefinition.Examples, "//redis:cache mode=writebehind set=Get(u.ID) value=u bulk=SaveAll")
	cacheDefinition.Doc += "\n\nWith mode=writebehind a write is queued in Redis and applied later; set= without value= is a delete. " +
		"A method Save also gets SaveQueue, and the wrapper Flush."
}

// WriteBehind is a checked cache mode=writebehind line.
type WriteBehind struct {
	// Set is the entry that a call stores. If it is nil, By orders the calls.
	Set *WriteThrough
	By  *KeyExpr
	// Bulk takes a slice of the method's one argument. It may be nil.
	Bulk *Method
	// BulkEvicts and BulkAdds say that a direct call of Bulk evicts, and adds to
	// the read's filter, for each element as a call of this method does.
	BulkEvicts, BulkAdds bool
	// Coalesces says that a call makes the one before it for its key needless.
	Coalesces bool
	Queue     *Queue

	Flush, Timeout           time.Duration
	Bound, Attempts, Workers int64
	Memory                   bool

	// QueueMethod and FlushMethod name the extra methods.
	QueueMethod, FlushMethod string
}

// Layer implements [Spec].
func (*WriteBehind) Layer() Layer { return LayerQueue }

// Explain implements [Spec].
func (w *WriteBehind) Explain() string {
	var text string
	switch {
	case w.Set == nil:
		text = "queued in order by " + w.By.Text
	case w.Set.Missing:
		text = "queued as the deletion of " + w.Set.Entry.Text
	default:
		text = "queued with " + w.Set.Value.Text + " as " + w.Set.Entry.Text
	}
	text += ", flushed every " + FormatDuration(w.Flush)
	if w.Coalesces {
		text += ", coalesced"
	}
	if w.Bulk != nil {
		text += ", through " + w.Bulk.Name
	}
	text += fmt.Sprintf("\nup to %d queued, %d attempts of %s, %d workers", w.Bound, w.Attempts, FormatDuration(w.Timeout), w.Workers)
	if w.Memory {
		text += ", on any Redis"
	}
	for _, direct := range w.Queue.Direct {
		text += "\n" + direct.explain()
	}
	return text
}

// StoredBy returns what m's cache line stores when m is called, or nil.
func StoredBy(m *Method) *WriteThrough {
	if behind := Find[*WriteBehind](m.Directives); behind != nil {
		return behind.Set
	}
	return Find[*WriteThrough](m.Directives)
}

func checkWriteBehind(d *Directive) Spec {
	m := d.Method
	options := append(texts(writeBehindOptions, func(o Option) string { return o.Name }), "mode", "set", "value")
	d.allowOnly("with mode=writebehind, which takes the entry's settings from the read", options...)
	if d.RequireError(); len(m.Values) > 0 {
		d.Errorf("%s returns before its call is made, so it has no result to give; return only an error, or use mode=writethrough", m.Name)
	}
	for _, v := range m.Args {
		d.Durable(d.Pos, v.Name, types.NewPointer(v.Type))
	}
	w := &WriteBehind{Bulk: d.MethodOption("bulk"), QueueMethod: d.DeclareMethod(m.Name + "Queue"), FlushMethod: d.declareFlush()}
	w.readNumbers(d)
	switch {
	case d.Has("set"):
		d.Forbid("with set=, whose entry orders the calls", "by")
		w.readSet(d)
	case d.Value("by").Text != "":
		d.Forbid("without set=", "value")
		w.By = d.CheckKey(d.Expr("by", BeforeCall))
	default:
		d.Errorf("mode=writebehind needs a key to order the calls by; add set=Get(u.ID) value=u, or by=id for a counter or a log")
	}
	if w.Bulk != nil && !d.Failed() {
		w.checkBulkSignature(d)
	}
	d.declareWith()
	return w
}

func (d *Directive) declareFlush() string {
	if d.Interface.Method("Flush") != nil {
		return d.DeclareSharedMethod("FlushQueues")
	}
	return d.DeclareSharedMethod("Flush")
}

func (w *WriteBehind) readNumbers(d *Directive) {
	const maxWorkers = 512
	w.Flush, w.Timeout = d.Duration("flush"), d.Duration("timeout")
	w.Bound, w.Attempts, w.Workers = d.Int("queue"), d.Int("attempts"), d.Int("workers")
	w.Memory = d.Enum("durability") == "memory"
	d.Positive("flush", "timeout", "queue", "attempts", "workers")
	if w.Flush > 0 && w.Flush < time.Millisecond {
		d.OptionErrorf("flush", "flush=%s is too short; write 1ms or more", d.Value("flush").Text)
	}
	if w.Workers > maxWorkers {
		d.OptionErrorf("workers", "workers=%d is more than one flush can use; write at most %d", w.Workers, maxWorkers)
	}
}

func (w *WriteBehind) readSet(d *Directive) {
	value := Value{"nil", d.Value("set").Pos}
	if d.Has("value") {
		value = d.Value("value")
	}
	if d.Value("set").Text == "" || value.Text == "" {
		d.Errorf("set= or value= is empty; write them as in set=Get(u.ID) value=u")
		return
	}
	w.Set = &WriteThrough{Setter: Setter{Entry: &Eviction{Target: d.Target("set", BeforeCall)}, Value: d.CheckExpr(value, BeforeCall)}}
}

func (w *WriteBehind) link(d *Directive) {
	if w.Set != nil {
		w.linkSet(d)
	}
	if w.Bulk != nil {
		w.linkBulk(d)
	}
	if !d.Failed() {
		w.checkTargets(d)
		w.Queue = queueOf(d.Interface, w)
		w.implyForBulk(d.Method)
	}
}

func (w *WriteBehind) linkSet(d *Directive) {
	entry, value := w.Set.Entry, w.Set.Value
	c := CacheOf(entry.Method)
	if c != nil && value.Type == types.Typ[types.UntypedNil] && !saysNotFound(entry.Method, c.NotFound) {
		d.ErrorAt(entry.Pos, "without a value this is a delete, but %s has no way to say not-found; add value=, or give its cache line notfound= with an error variable", entry.Method.Name)
		return
	}
	if w.Set.link(d); d.Failed() || c == nil {
		return
	}
	if len(c.Vary) > 0 {
		d.ErrorAt(entry.Pos, "%s has vary=%s, and a flush gets no context values; make that value a parameter, or use mode=writethrough", entry.Method.Name, c.Vary[0].Text)
	}
	if !w.Set.Missing {
		d.Durable(value.Pos, value.Text, types.NewPointer(entry.Method.Values[0].Type))
	}
	w.Coalesces = !slices.ContainsFunc(d.Method.Applied(), hasAfterEffect) && !slices.ContainsFunc(d.Method.Args, func(v *Var) bool {
		return !slices.ContainsFunc(append(entry.Exprs(), value), func(e *Expr) bool { return e.isAllOf(v) })
	})
}

// saysNotFound reports whether a not-found result of m can be made up.
func saysNotFound(m *Method, notFound []ErrorMatch) bool {
	if len(notFound) == 0 {
		return m.ReturnsPointer() || m.ReportsFound()
	}
	return slices.ContainsFunc(notFound, func(match ErrorMatch) bool { return match.Sentinel != nil })
}

// isAllOf reports whether e is v, &v or *v.
func (e *Expr) isAllOf(v *Var) bool {
	return slices.Equal(e.Vars, []*Var{v}) && slices.Contains([]string{v.Name, "&" + v.Name, "*" + v.Name}, e.Text)
}

func hasAfterEffect(d *Directive) bool { return d.layer() == LayerAfter }

// checkTargets reports what could not be evicted, or kept in order, when the call is flushed.
func (w *WriteBehind) checkTargets(d *Directive) {
	var exprs []*Expr
	if w.Set != nil {
		exprs = w.Set.Entry.Exprs()
	}
	for _, evict := range Specs[*Evict](d.Method.Directives) {
		for _, e := range evict.Targets {
			exprs = append(exprs, e.Exprs()...)
			if own := w.Set != nil && e.Text == w.Set.Entry.Text; !own && isSetBehind(e.Method) {
				d.ErrorAt(e.Pos, "%s is written behind too, and this call has no place in that order; use set= for that entry, or make this write direct", e.Text)
			}
		}
		for _, tag := range evict.Tags {
			exprs = append(exprs, tag.Exprs()...)
		}
	}
	for _, e := range exprs {
		if slices.Contains(e.Vars, d.Method.Context) {
			d.ErrorAt(e.Pos, "%s uses the context, and a flush gets no context values; make that value a parameter", e.Text)
		}
	}
}
