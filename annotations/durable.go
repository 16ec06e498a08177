package annotations

import (
	"go/token"
	"go/types"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// Durable reports a type that JSON would carry only in part, and returns
// whether t is usable. See [shape.CheckDurable] for name and omit.
func (d *Directive) Durable(pos token.Pos, name string, t types.Type, omit ...string) bool {
	return d.storesJSON(pos, t, shape.CheckDurable(name, t, omit...))
}

// durableValues is Durable for each of the method's values.
func (d *Directive) durableValues() {
	for _, v := range d.Method.Values {
		d.Durable(d.Pos, "result", types.NewPointer(v.Type))
	}
}

// storesJSON notes that the line stores a t, and reports what its check found.
func (d *Directive) storesJSON(pos token.Pos, t types.Type, problem error) bool {
	d.Decl.JSONTypes = append(d.Decl.JSONTypes, t)
	if problem != nil {
		d.ErrorAt(pos, "%s stores JSON, but %v; use a type that encoding/json carries whole", d.Def.Name, problem)
	}
	return problem == nil
}
