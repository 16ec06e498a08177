package annotations

import "go/types"

// WriteThrough is a checked cache mode=writethrough line.
type WriteThrough struct {
	Setter
	OutageFail bool
}

// Layer implements [Spec]. The value is stored along with the method's evictions.
func (*WriteThrough) Layer() Layer { return LayerEvict }

// Explain implements [Spec].
func (w *WriteThrough) Explain() string {
	return "stores " + w.Value.Text + " as " + w.Entry.Text + " after the call" + explainOutage(w.OutageFail)
}

func checkWriteThrough(d *Directive) Spec {
	d.allowOnly("with mode=writethrough, which takes its settings from the read", "mode", "set", "value", "outage")
	d.declareWith()
	return &WriteThrough{Setter: d.setter(AfterCall), OutageFail: d.outageFails()}
}

// A Setter is the set= and value= of a write that stores an entry.
type Setter struct {
	Entry *Eviction // of one entry of the same interface
	// Value has the type of the read's first result, unless Missing is set.
	Value *Expr
	// Missing says that the value is nil, and so the entry not-found.
	Missing bool
}

// setter reads set= and value=. They are complete once link has run.
func (d *Directive) setter(when When) Setter {
	d.Require("set", "value")
	s := Setter{Entry: &Eviction{Target: d.Target("set", when)}, Value: d.Expr("value", when)}
	if (s.Entry.Target == nil || s.Value == nil) && !d.Failed() {
		d.Errorf("set= or value= is empty; write them as in set=Get(u.ID) value=u")
	}
	return s
}

func (s *Setter) link(d *Directive) {
	e := s.Entry
	if e.Method.Interface != d.Interface {
		d.ErrorAt(e.Pos, "set= cannot reach the cache of %s; remove its entry with evict instead", e.Method.Interface.Name)
		return
	}
	if !e.link(d) {
		return
	}
	for i, a := range e.Args {
		if e.Pattern != nil || a.spreads() || a.Value == nil && e.Cache.Needs(e.Method.Args[i]) {
			d.ErrorAt(e.Pos, "%s does not name exactly one entry; give every argument one value", e.Text)
			return
		}
	}
	s.checkValue(d, e.Method, e.Cache)
}

func (s *Setter) checkValue(d *Directive, read *Method, c *Cache) {
	canMiss := read.ReturnsPointer() || read.ReportsFound() || len(c.NotFound) > 0
	switch {
	case s.Value.Type == types.Typ[types.UntypedNil] && canMiss:
		s.Missing = true
	case len(read.Values) > 1 && !read.ReportsFound():
		d.ErrorAt(s.Value.Pos, "%s returns several values, and value= gives one; remove its entry with evict instead", read.Name)
	default:
		d.Assignable(s.Value, read.Values[0].Type, "an entry of "+read.Name)
	}
}
