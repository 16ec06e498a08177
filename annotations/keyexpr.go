package annotations

import (
	"go/ast"
	"go/types"

	"github.com/rediskitgen/rediskit/annotations/shape"
	"github.com/rediskitgen/rediskit/internal/keytext"
)

// A KeyExpr is an expression whose value becomes part of a Redis key, such as
// that of by=.
type KeyExpr struct {
	*Expr
	Shape  *shape.Shape
	Secret bool // it is named like a token or a password, so only its hash may reach Redis
}

// CheckKey checks that every value of e can be part of a key. It returns nil if
// e is nil or one cannot.
func (d *Directive) CheckKey(e *Expr) *KeyExpr {
	k := d.checkCacheKey(e)
	if k != nil && holdsInterface(k.Shape) {
		d.ErrorAt(e.Pos, "%s is or holds an interface, so it cannot be part of a key; convert it to a concrete type", e.Text)
		return nil
	}
	return k
}

// checkCacheKey is CheckKey for a cache, which can pass over a value that has no key.
func (d *Directive) checkCacheKey(e *Expr) *KeyExpr {
	if e == nil {
		return nil
	}
	s, err := shape.Key(e.Text, e.Type, d.Package.Types)
	if err != nil {
		d.ErrorAt(e.Pos, "%v; write an expression that gives a string, a number or a struct of them", err)
		return nil
	}
	return &KeyExpr{Expr: e, Shape: s, Secret: s.Secret || keytext.IsSecretName(lastName(e.Syntax))}
}

// KeyPerMethod reads a key expression once in the scope of each of d.Methods,
// before the call. Without the option every method maps to nil.
func (d *Directive) KeyPerMethod(option string) map[*Method]*KeyExpr {
	keys, exprs := map[*Method]*KeyExpr{}, d.ExprPerMethod(option, BeforeCall)
	for _, m := range d.Methods {
		keys[m] = d.CheckKey(exprs[m])
	}
	return keys
}

// lastName returns the name that says what e is: Token for req.Token and for Token(ctx).
func lastName(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return lastName(e.X)
	case *ast.IndexExpr:
		return lastName(e.X)
	case *ast.CallExpr:
		if name := lastName(e.Fun); name != "string" || len(e.Args) != 1 {
			return name
		}
		return lastName(e.Args[0])
	}
	return ""
}

// holdsInterface reports whether a value of shape s may, at run time, turn out
// to hold something that has no key.
func holdsInterface(s *shape.Shape) (found bool) {
	s.Walk(func(s *shape.Shape) {
		_, isParam := types.Unalias(s.Type).(*types.TypeParam)
		found = found || types.IsInterface(s.Type) && !isParam
	})
	return found
}
