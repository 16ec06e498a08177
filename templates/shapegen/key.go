package shapegen

import (
	"go/token"
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// Part returns an expression that appends value, of shape s, to buffer: a variable,
// or an expression for an empty slice. A secret part is hashed.
func (g *Emitter) Part(buffer string, s *shape.Shape, value jen.Code, secret bool) *jen.Statement {
	g.guard(s)
	return g.part(buffer, s, value, secret)
}

// Start returns the offset at which Part starts writing.
func Start(buffer string) *jen.Statement {
	if buffer == "nil" || !token.IsIdentifier(buffer) {
		return jen.Lit(0)
	}
	return jen.Len(jen.Id(buffer))
}

func (g *Emitter) part(buffer string, s *shape.Shape, value jen.Code, secret bool) *jen.Statement {
	b := jen.Id(buffer)
	switch {
	case secret && s.Kind == shape.Basic && s.BasicKind() == types.String:
		return key("Secret").Call(b, value)
	case secret:
		return key("Conceal").Call(g.part(buffer, s, value, false), Start(buffer))
	case s.Kind == shape.Pointer && s.Elem.Kind == shape.Dynamic: // a protobuf message must not be copied
		return key("Value").Call(b, value)
	case s.Kind == shape.Pointer:
		return key("Pointer").Call(b, value, g.partFunc(s.Elem))
	case s.Kind == shape.Slice:
		return key("Slice").Call(b, value, g.partFunc(s.Elem))
	}
	return g.openPartFunc(s).Call(b, value)
}

// partFunc returns a func([]byte, T) []byte for the elements of a pointer or slice.
func (g *Emitter) partFunc(s *shape.Shape) *jen.Statement {
	switch {
	case !s.Secret && s.Kind != shape.Pointer && s.Kind != shape.Slice:
		return g.openPartFunc(s)
	case !shape.Nameable(s.Type, g.pkg) || s.Kind == shape.Pointer && s.Elem.Kind == shape.Dynamic:
		return key("Value")
	}
	return g.partHelper("Element", s, func(b body) statements {
		return one(jen.Return(g.part(b.local("b"), s, b.id("v"), s.Secret)))
	})
}

// openPartFunc is partFunc for a value that is not to be hashed as a whole.
func (g *Emitter) openPartFunc(s *shape.Shape) *jen.Statement {
	switch {
	case s.Kind == shape.Basic:
		return key(basicPart(s))
	case s.Kind == shape.Bytes:
		return key("Bytes")
	case s.Kind == shape.Time && isStdTime(s.Type):
		return key("Time")
	case s.Kind == shape.Map || s.Kind == shape.Dynamic || !shape.Nameable(s.Type, g.pkg):
		return key("Value")
	}
	return g.partHelper("Key", s, func(b body) statements {
		if s.Kind == shape.Struct {
			return b.structPart(s)
		}
		return one(jen.Return(b.simplePart(s)))
	})
}

func (g *Emitter) partHelper(pass string, s *shape.Shape, work func(body) statements) *jen.Statement {
	return g.helper(pass, s.Type, func() *jen.Statement {
		b := body{Emitter: g, params: typeParams(s.Type)}
		return jen.Params(b.id("b").Index().Byte(), b.id("v").Add(g.scope.Type(s.Type))).Index().Byte().Block(work(b)...)
	})
}

func basicPart(s *shape.Shape) string {
	switch info := types.Typ[s.BasicKind()].Info(); {
	case info&types.IsFloat != 0:
		return "Float"
	case info&types.IsComplex != 0:
		return "Complex"
	}
	return primitiveOf(s).method
}

func (b body) simplePart(s *shape.Shape) *jen.Statement {
	buffer, v := b.id("b"), place{expr: b.local("v")}
	switch s.Kind {
	case shape.Time:
		return key("Time").Call(buffer, jen.Qual("time", "Time").Call(v.value()))
	case shape.ByteArray:
		return key("Hex").Call(buffer, v.index(":").value())
	case shape.Array:
		return key("Slice").Call(buffer, v.index(":").value(), b.partFunc(s.Elem))
	default:
		return key(formatNames[s.Format]).Call(buffer, v.address())
	}
}

// structPart writes the fields as "(a,b,c)".
func (b body) structPart(s *shape.Shape) statements {
	buffer := b.local("b")
	add := func(c rune) jen.Code { return jen.Append(jen.Id(buffer), jen.LitRune(c)) }
	work := statements{b.id("start").Op(":=").Len(jen.Id(buffer)), jen.Id(buffer).Op("=").Add(add('('))}
	for i, f := range s.Fields {
		if i > 0 {
			work = append(work, jen.Id(buffer).Op("=").Add(add(',')))
		}
		work = append(work, jen.Id(buffer).Op("=").Add(b.part(buffer, f.Shape, b.id("v").Dot(f.Name), f.Secret || f.Shape.Secret)))
	}
	return append(work, jen.Return(key("Shorten").Call(add(')'), b.id("start"))))
}
