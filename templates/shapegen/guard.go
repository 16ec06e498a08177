package shapegen

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// guard makes the file stop compiling when a type that root takes apart changes.
func (g *Emitter) guard(root *shape.Shape) {
	root.Walk(func(s *shape.Shape) {
		switch s.Kind {
		case shape.Time, shape.Marshaled, shape.Param:
		case shape.Dynamic:
			g.GuardWithin(s.Type)
		default:
			g.Guard(s.Type)
		}
	})
}

// GuardWithin makes the file stop compiling when a struct within t changes. It
// serves types that are checked at generation but taken apart at run time, as
// those stored as JSON are.
func (g *Emitter) GuardWithin(t types.Type) {
	var seen typeutil.Map
	var walk func(types.Type)
	walk = func(t types.Type) {
		if seen.Set(t, true) != nil {
			return
		}
		switch u := t.Underlying().(type) {
		case *types.Struct:
			if shape.Nameable(u, g.pkg) {
				g.Guard(t)
				for f := range u.Fields() {
					walk(f.Type())
				}
			}
		case interface{ Elem() types.Type }:
			walk(u.Elem())
		}
	}
	walk(t)
}

// Guard makes the file stop compiling when the underlying type of t changes: one
// pointer converts to another only if the two underlying types are the same.
func (g *Emitter) Guard(t types.Type) {
	// An alias that the output itself declares is in no scope.
	if named, ok := t.(interface{ Obj() *types.TypeName }); !ok || named.Obj().Pkg() == nil || named.Obj().Parent() == nil {
		return
	}
	layout := t.Underlying()
	if st, ok := layout.(*types.Struct); ok {
		layout = types.NewStruct(slices.Collect(st.Fields()), nil) // conversions ignore tags
	}
	if !shape.Nameable(t, g.pkg) || !shape.Nameable(layout, g.pkg) || g.guarded.Set(t, true) != nil {
		return
	}
	pointerTo := func(t types.Type) *jen.Statement { return jen.Parens(jen.Op("*").Add(g.scope.Type(t))) }
	check := jen.Id("_").Op("=").Add(pointerTo(layout)).Call(pointerTo(t).Call(jen.Nil()))
	if params := typeParams(t); len(params) > 0 {
		g.guards.Line().Func().Id("_").Add(g.declareParams(params)).Params().Block(check)
	} else {
		g.guards.Line().Var().Add(check)
	}
}
