package shapegen

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// typeParams returns the type parameters that a function on t must declare:
// those in t, and those in their constraints.
func typeParams(t types.Type) []*types.TypeParam {
	var params []*types.TypeParam
	var collect func(types.Type, types.Object)
	collect = func(t types.Type, _ types.Object) {
		if p, ok := t.(*types.TypeParam); ok && !slices.Contains(params, p) {
			params = append(params, p)
			shape.Mentions(p.Constraint(), collect)
		}
	}
	shape.Mentions(t, collect)
	slices.SortFunc(params, func(a, b *types.TypeParam) int { return a.Index() - b.Index() })
	return params
}

func (g *Emitter) declareParams(params []*types.TypeParam) *jen.Statement {
	return jen.TypesFunc(func(list *jen.Group) {
		for _, p := range params {
			list.Add(g.scope.Type(p), g.scope.Type(p.Constraint()))
		}
	})
}

func (g *Emitter) useParams(params []*types.TypeParam) *jen.Statement {
	return jen.TypesFunc(func(list *jen.Group) {
		for _, p := range params {
			list.Add(g.scope.Type(p))
		}
	})
}

// codecOf names the variable that holds a type parameter's codec.
func (b body) codecOf(t types.Type) *jen.Statement {
	return b.id("codec" + types.Unalias(t).(*types.TypeParam).Obj().Name())
}

// codecParams declares the codecs that s needs.
func (b body) codecParams(s *shape.Shape) []jen.Code {
	var params []jen.Code
	for _, p := range s.Params() {
		params = append(params, b.codecOf(p).Add(codec("Codec")).Types(b.scope.Type(p)))
	}
	return params
}

func (b body) codecArgs(s *shape.Shape) []jen.Code {
	var args []jen.Code
	for _, p := range s.Params() {
		args = append(args, b.codecOf(p))
	}
	return args
}
