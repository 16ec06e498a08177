package annotations

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
)

// When says at which moment of a call an expression is evaluated.
type When int

// The moments of a call.
const (
	BeforeCall When = iota // the parameters are in scope
	AfterCall              // so are the named results, and result
	NoCall                 // only the package and the file's imports are
)

// An Expr is a checked Go expression.
type Expr struct {
	Text   string
	Pos    token.Pos
	Type   types.Type     // an untyped constant has its default type
	Const  constant.Value // nil unless constant
	Syntax ast.Expr       // its positions are not the package's

	// Code is the expression with its names resolved.
	Code Code
	// Guards must hold, in order, or evaluating the expression panics.
	Guards []Guard
	// Vars are the parameters and results that it uses.
	Vars []*Var

	untyped types.Type
	isType  bool
}

// Code is source text whose names can be spelled anew.
type Code []Fragment

// A Fragment is plain text, a parameter or result, or a package-level object.
type Fragment struct {
	Text   string // as written
	Var    *Var
	Object types.Object
}

// UsesResults reports whether e can only be evaluated after the call.
func (e *Expr) UsesResults() bool {
	return e != nil && slices.ContainsFunc(e.Vars, func(v *Var) bool { return v.IsResult })
}

// Var returns the parameter or result that is the whole of e, or nil.
func (e *Expr) Var() *Var {
	if e == nil || len(e.Code) != 1 {
		return nil
	}
	return e.Code[0].Var
}

// Expr reads an expression. It returns nil if the option is absent or wrong.
func (d *Directive) Expr(option string, when When) *Expr {
	v := d.Value(option)
	if v.Text == "" {
		return nil
	}
	return d.CheckExpr(v, when)
}

// ExprOfType is [Directive.Expr] for an expression that must be assignable to want.
func (d *Directive) ExprOfType(option string, when When, want types.Type) *Expr {
	if e := d.Expr(option, when); e != nil && d.Assignable(e, want, option+"=") {
		return e
	}
	return nil
}

// ExprPerMethod reads an expression once in the scope of each of d.Methods. It
// stops at the first mistake, and returns nil if the option is absent.
func (d *Directive) ExprPerMethod(option string, when When) map[*Method]*Expr {
	if d.Value(option).Text == "" {
		return nil
	}
	exprs := map[*Method]*Expr{}
	for _, m := range d.Methods {
		e := d.In(m).Expr(option, when)
		if e == nil {
			break
		}
		exprs[m] = e
	}
	return exprs
}

// Assignable reports e unless it can be assigned to want. what names the place
// that needs it, such as "value=".
func (d *Directive) Assignable(e *Expr, want types.Type, what string) bool {
	if !e.AssignableTo(want) {
		p := d.Package
		d.ErrorAt(e.Pos, "%s has type %s, but %s needs %s; write a value of that type", e.Text, p.TypeString(e.Type), what, p.TypeString(want))
		return false
	}
	return true
}

// AssignableTo reports whether e can be assigned to a variable of type want.
func (e *Expr) AssignableTo(want types.Type) bool {
	if e.Const == nil {
		return types.AssignableTo(e.untyped, want)
	}
	// Only the type checker knows whether the constant fits.
	pkg := types.NewPackage("fit", "fit")
	params := types.NewTuple(types.NewParam(token.NoPos, pkg, "", want))
	pkg.Scope().Insert(types.NewFunc(token.NoPos, pkg, "take", types.NewSignatureType(nil, nil, nil, params, nil, false)))
	pkg.Scope().Insert(types.NewConst(token.NoPos, pkg, "value", e.untyped, e.Const))
	_, err := types.Eval(token.NewFileSet(), pkg, token.NoPos, "take(value)")
	return err == nil
}

// CheckExpr checks v as an expression with one value. It returns nil if it is wrong.
func (d *Directive) CheckExpr(v Value, when When) *Expr {
	e := d.checkValueOrType(v, when)
	if e != nil && e.isType {
		d.ErrorAt(v.Pos, "%s is a type; write a value", v.Text)
		return nil
	}
	return e
}

func (d *Directive) checkValueOrType(v Value, when When) *Expr {
	fset := token.NewFileSet()
	syntax, err := parser.ParseExprFrom(fset, "", v.Text, parser.SkipObjectResolution)
	if err != nil && len(v.Split()) > 1 {
		d.ErrorAt(v.Pos, "%s is a list, where one expression is needed; call a function that joins the values, or pass a struct of them", v.Text)
		return nil
	}
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		d.ErrorAt(v.Pos+token.Pos(list[0].Pos.Offset), "%q is not a Go expression: %s; put an expression with spaces in parentheses", v.Text, list[0].Msg)
		return nil
	}
	s := newExprScope(d, v, when, syntax)
	if err, ok := errors.AsType[types.Error](types.CheckExpr(fset, s.pkg, token.NoPos, syntax, s.info)); ok {
		s.report(err)
		return nil
	}
	tv := s.info.Types[syntax]
	if _, several := tv.Type.(*types.Tuple); several || tv.IsVoid() || tv.IsBuiltin() {
		d.ErrorAt(v.Pos, "%s does not give exactly one value; call a function that does", v.Text)
		return nil
	}
	if tv.Type == nil || tv.Type == types.Typ[types.Invalid] {
		d.ErrorAt(v.Pos, "%s uses a declaration that does not compile; fix that first", v.Text)
		return nil
	}
	e := &Expr{Text: v.Text, Pos: v.Pos, Type: types.Default(tv.Type), Const: tv.Value, Syntax: syntax, untyped: tv.Type, isType: tv.IsType()}
	e.Code, e.Guards = s.code(syntax), s.guards(syntax)
	for _, f := range e.Code {
		if f.Var != nil && !slices.Contains(e.Vars, f.Var) {
			e.Vars = append(e.Vars, f.Var)
		}
	}
	return e
}
