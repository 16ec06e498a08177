package templates

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// keyString spells k as a string for a runtime function that escapes it, and
// fails the call on a nil pointer on the way. It is "" for a nil k.
func (c *call) keyString(k *annotations.KeyExpr, option string) *jen.Statement {
	if k == nil {
		return jen.Lit("")
	}
	return c.w.keyText(k, c.require(k.Expr, option))
}

// keyText is keyString for a value of k's type that is at hand.
func (w *wrapper) keyText(k *annotations.KeyExpr, value *jen.Statement) *jen.Statement {
	switch {
	case !k.Secret && k.Type == types.Typ[types.String]:
		return value
	case !k.Secret && annotations.IsBasic(k.Type, types.IsString):
		return jen.String().Call(value)
	default:
		return jen.String().Call(w.shapes.Part("make([]byte, 0, 64)", k.Shape, value, k.Secret))
	}
}

// shapeScope lets package shapegen write into a file.
type shapeScope struct{ *file }

func (s shapeScope) Type(t types.Type) *jen.Statement { return s.typeOf(t) }
func (s shapeScope) Declare(name string) string       { return s.globalName(name) }
