package shapegen

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// Guard makes the file stop compiling when the fields of the struct t change.
func (g *Emitter) Guard(t types.Type) { g.guard(&shape.Shape{Kind: shape.Struct, Type: t}) }

// guard makes the file stop compiling when a type that s takes apart changes.
// One pointer converts to another only if the two underlying types are the same.
func (g *Emitter) guard(root *shape.Shape) {
	root.Walk(func(s *shape.Shape) {
		// An alias that the output itself declares is in no scope.
		if named, ok := s.Type.(interface{ Obj() *types.TypeName }); !ok || named.Obj().Pkg() == nil || named.Obj().Parent() == nil {
			return
		}
		layout := withoutTags(s.Type.Underlying())
		if !takenApart(s) || !shape.Nameable(s.Type, g.pkg) || !shape.Nameable(layout, g.pkg) || g.guarded.Set(s.Type, true) != nil {
			return
		}
		check := jen.Parens(jen.Op("*").Add(g.scope.Type(layout))).Call(jen.Parens(jen.Op("*").Add(g.scope.Type(s.Type))).Call(jen.Nil()))
		if params := typeParams(s.Type); len(params) > 0 {
			g.guards.Line().Func().Id("_").Add(g.declareParams(params)).Params().Block(jen.Id("_").Op("=").Add(check))
		} else {
			g.guards.Line().Var().Id("_").Op("=").Add(check)
		}
	})
}

func takenApart(s *shape.Shape) bool {
	switch s.Kind {
	case shape.Time, shape.Marshaled, shape.Param, shape.Dynamic:
		return false
	default:
		return true
	}
}

// withoutTags drops a struct's tags, which conversions ignore.
func withoutTags(t types.Type) types.Type {
	st, ok := t.(*types.Struct)
	if !ok {
		return t
	}
	var fields []*types.Var
	for f := range st.Fields() {
		fields = append(fields, f)
	}
	return types.NewStruct(fields, nil)
}
