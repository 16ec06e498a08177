package annotations

import (
	"go/types"
	"slices"
)

func (w *WriteBehind) checkBulkSignature(d *Directive) {
	m, bulk := d.Method, w.Bulk
	if len(m.Args) != 1 {
		d.OptionErrorf("bulk", "bulk= passes one argument of each call, and %s has %d; put them in one struct", m.Name, len(m.Args))
		return
	}
	if want := types.NewSlice(m.Args[0].Type); len(bulk.Args) != 1 || !types.Identical(bulk.Args[0].Type.Underlying(), want) || !bulk.HasError {
		d.OptionErrorf("bulk", "%s cannot stand in for many calls of %s; have it take one %s and return an error", bulk.Name, m.Name, d.Package.TypeString(want))
	}
}

func (w *WriteBehind) linkBulk(d *Directive) {
	if Named(w.Bulk.Directives, "cache") != nil {
		d.OptionErrorf("bulk", "%s has a cache line of its own; name a method that writes directly", w.Bulk.Name)
	}
	for _, line := range d.Method.Directives {
		if line.layer() > LayerQueue && Named(w.Bulk.Applied(), line.Def.Name) == nil {
			d.OptionErrorf("bulk", "calls that %s flushes would skip this method's %s; put that directive on %[1]s too", w.Bulk.Name, line.Def.Name)
		}
	}
}

// implyForBulk gives the bulk method what m evicts and adds, unless it has such lines of its own.
func (w *WriteBehind) implyForBulk(m *Method) {
	if w.Bulk == nil {
		return
	}
	if Named(w.Bulk.Directives, "evict") == nil {
		w.implyEvictions(m)
	}
	if w.Set == nil || w.Set.Missing {
		return
	}
	entry := w.Set.Entry
	filter := Find[*Bloom](entry.Method.Directives)
	usesArgument := slices.ContainsFunc(entry.Exprs(), func(e *Expr) bool { return len(e.Vars) > 0 })
	if filter != nil && usesArgument && !slices.ContainsFunc(filter.Writes, func(write *BloomWrite) bool { return write.Method == w.Bulk }) {
		w.BulkAdds = true
		w.Bulk.imply("bloom", "adds "+entry.Text+w.forEachElement(m))
	}
}

func (w *WriteBehind) implyEvictions(m *Method) {
	var all Evict
	if w.Set != nil {
		all.Targets = append(all.Targets, w.Set.Entry)
	}
	for _, evict := range Specs[*Evict](m.Directives) {
		all.Targets, all.Tags = append(all.Targets, evict.Targets...), append(all.Tags, evict.Tags...)
	}
	if w.BulkEvicts = len(all.Targets)+len(all.Tags) > 0; !w.BulkEvicts {
		return
	}
	w.Bulk.imply("evict", all.Explain()+w.forEachElement(m))
	for _, target := range all.Targets {
		if c := CacheOf(target.Method); c != nil {
			c.noteEviction(w.Bulk.String() + ": " + target.Text + w.forEachElement(m))
		}
	}
}

func (w *WriteBehind) forEachElement(m *Method) string {
	return " for each " + m.Args[0].Name + " of " + w.Bulk.Args[0].Name
}
