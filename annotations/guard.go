package annotations

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A Guard is a condition without which an expression would panic: Value is not
// nil or, if there is an Index, Value has an element there.
type Guard struct {
	Value      Code
	Index      Code
	ConstIndex bool
}

// String returns the code as it was written.
func (c Code) String() string {
	var b strings.Builder
	for _, f := range c {
		b.WriteString(f.Text)
	}
	return b.String()
}

// Problem says what it means that the guard does not hold, as in "u.Org is nil".
func (g Guard) Problem() string {
	if g.Index != nil {
		return g.Value.String() + " has no element " + g.Index.String()
	}
	return g.Value.String() + " is nil"
}

// GuardsOf returns the guards of all the expressions, each once. Nil
// expressions are skipped.
func GuardsOf(exprs ...*Expr) []Guard {
	var guards []Guard
	for _, e := range exprs {
		if e != nil {
			guards = addGuards(guards, e.Guards...)
		}
	}
	return guards
}

func addGuards(guards []Guard, more ...Guard) []Guard {
	for _, g := range more {
		if !slices.ContainsFunc(guards, func(old Guard) bool { return old.Problem() == g.Problem() }) {
			guards = append(guards, g)
		}
	}
	return guards
}

// guards returns what node needs, operands first.
func (s *exprScope) guards(node ast.Expr) []Guard {
	if tv := s.info.Types[node]; tv.Value != nil || tv.IsType() {
		return nil
	}
	var guards []Guard
	ast.Inspect(node, func(n ast.Node) bool {
		operand, ok := n.(ast.Expr)
		if _, isFunc := n.(*ast.FuncLit); isFunc || !ok || n == node {
			return n == node && !isFunc
		}
		guards = addGuards(guards, s.guards(operand)...)
		return false
	})
	switch n := node.(type) {
	case *ast.BinaryExpr:
		if n.Op == token.LAND || n.Op == token.LOR {
			return s.withoutTested(n.X, guards)
		}
	case *ast.StarExpr:
		return addGuards(guards, Guard{Value: s.code(n.X)})
	case *ast.IndexExpr:
		if _, isSlice := s.info.TypeOf(n.X).Underlying().(*types.Slice); isSlice || IsBasic(s.info.TypeOf(n.X), types.IsString) {
			return addGuards(guards, Guard{Value: s.code(n.X), Index: s.code(n.Index), ConstIndex: s.info.Types[n.Index].Value != nil})
		}
	case *ast.SelectorExpr:
		return addGuards(guards, s.selectorGuards(n)...)
	}
	return guards
}

// withoutTested drops the guards of what the left side of && or || tests
// itself, so that "u == nil || u.Active" keeps its meaning.
func (s *exprScope) withoutTested(left ast.Expr, guards []Guard) []Guard {
	var tested []string
	for node := range ast.Preorder(left) {
		if n, ok := node.(*ast.BinaryExpr); ok && s.info.Types[n.Y].IsNil() {
			tested = append(tested, s.source(n.X).Text)
		} else if n, ok := node.(*ast.CallExpr); ok && s.source(n.Fun).Text == "len" {
			tested = append(tested, s.source(n.Args[0]).Text)
		}
	}
	own := s.guards(left)
	return addGuards(own, slices.DeleteFunc(guards, func(g Guard) bool {
		return slices.ContainsFunc(tested, func(text string) bool { return strings.HasPrefix(g.Value.String(), text) })
	})...)
}

// selectorGuards covers x in x.f, and the embedded fields on the way to f.
func (s *exprScope) selectorGuards(n *ast.SelectorExpr) []Guard {
	selection := s.info.Selections[n]
	if selection == nil || selection.Kind() == types.MethodExpr || isProtobufGetter(selection) {
		return nil
	}
	var guards []Guard
	code, t := s.code(n.X), selection.Recv()
	for step, index := range selection.Index() {
		if canBeNil(t) {
			guards = append(guards, Guard{Value: code})
		}
		if step == len(selection.Index())-1 {
			break
		}
		field := pointee(t).Underlying().(*types.Struct).Field(index)
		if s.d.Package.isHidden(field) {
			break
		}
		code, t = append(slices.Clip(code), Fragment{Text: "." + field.Name()}), field.Type()
	}
	return guards
}

func canBeNil(t types.Type) bool {
	_, isParam := types.Unalias(t).(*types.TypeParam)
	_, isPointer := t.Underlying().(*types.Pointer)
	return isPointer || types.IsInterface(t) && !isParam && !IsNamed(t, "context", "Context")
}

// isProtobufGetter recognises the methods that are made to be called on nil.
func isProtobufGetter(selection *types.Selection) bool {
	marker, _, _ := types.LookupFieldOrMethod(selection.Recv(), false, nil, "ProtoReflect")
	return marker != nil && selection.Kind() == types.MethodVal && strings.HasPrefix(selection.Obj().Name(), "Get")
}
