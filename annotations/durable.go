package annotations

import (
	"go/token"
	"go/types"
	"strings"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// holdsInterface reports whether a value of shape s may, at run time, turn out
// to hold something that has no key.
func holdsInterface(s *shape.Shape) (found bool) {
	s.Walk(func(s *shape.Shape) {
		_, isParam := types.Unalias(s.Type).(*types.TypeParam)
		found = found || types.IsInterface(s.Type) && !isParam
	})
	return found
}

// checkLiterals reports a character with which the runtime marks its own keys.
func (d *Directive) checkLiterals(t *Template) {
	for _, part := range t.Parts {
		if i := strings.IndexAny(part.Literal, "~|"); i >= 0 {
			d.ErrorAt(t.Pos, "%s holds %c, which marks rediskit's own keys; use another separator, such as :", t.Text, part.Literal[i])
			return
		}
	}
}

// Durable reports a type that JSON would carry only in part, and returns
// whether t is usable. See [shape.CheckJSON] for name and omit.
func (d *Directive) Durable(pos token.Pos, name string, t types.Type, omit ...string) bool {
	d.Decl.JSONTypes = append(d.Decl.JSONTypes, t)
	err := shape.CheckJSON(name, t, omit...)
	if err != nil {
		d.ErrorAt(pos, "%s stores JSON, but %v; use a type that encoding/json carries whole", d.Def.Name, err)
	}
	return err == nil
}
