package shapegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// decode reads from the Decoder d into a place that holds a zero value.
func (b body) decode(s *shape.Shape, at place) statements {
	if hasHelper(s) {
		return b.call(decoding, s, at, body.decodeInline)
	}
	return b.decodeInline(s, at)
}

func (b body) decodeInline(s *shape.Shape, at place) statements {
	switch s.Kind {
	case shape.Basic:
		p := primitiveOf(s)
		if !p.is(s.Type) {
			return one(codec("Set"+p.method).Call(at.address(), b.read(p.method)))
		}
		return assign(at, b.read(p.method))
	case shape.Bytes:
		return assign(at, b.read("Bytes"))
	case shape.ByteArray:
		return one(b.read("Array", at.index(":").value()))
	case shape.Time:
		if !isStdTime(s.Type) {
			return one(jen.Op("*").Parens(jen.Op("*").Add(jen.Qual("time", "Time"))).Call(at.address()).Op("=").Add(b.read("Time")))
		}
		return assign(at, b.read("Time"))
	case shape.Any:
		return assign(at, b.read("Any"))
	case shape.Param:
		return assign(at, codec("DecodeWith").Call(b.id("d"), b.codecOf(s.Type)))
	case shape.Marshaled:
		return one(codec("DecodeAs").Call(b.id("d"), b.format(s), at.address()))
	case shape.Pointer:
		return when(b.make("Pointer", at, s.Elem.MinSize()), b.decode(s.Elem, at.pointee()))
	case shape.Slice:
		length := b.make("Slice", at, s.Elem.MinSize())
		if loop := b.each(s, at, length, body.decode); loop != nil {
			return loop
		}
		return one(length)
	case shape.Array:
		return b.each(s, at, at.value(), body.decode)
	case shape.Map:
		return b.decodeEntries(s, at)
	default:
		return b.fields(s, at, body.decode)
	}
}

func (b body) read(method string, args ...jen.Code) *jen.Statement {
	return b.id("d").Dot(method).Call(args...)
}

func (b body) make(what string, at place, minSize int) *jen.Statement {
	return codec("Make"+what).Call(b.id("d"), at.address(), jen.Lit(minSize))
}

func (b body) decodeEntries(s *shape.Shape, at place) statements {
	k, x := b.loopVar("k"), b.loopVar("x")
	work := one(jen.List(jen.Id(k), jen.Id(x)).Op(":=").Add(codec("Entry")).Call(at.value()))
	work = append(work, b.inLoop().decode(s.Key, place{expr: k})...)
	work = append(work, b.inLoop().decode(s.Elem, place{expr: x})...)
	work = append(work, assign(at.index(k), jen.Id(x))...)
	kind := "Map"
	if flatEntries(s) {
		kind = "FlatMap"
	}
	return one(jen.For(jen.Range().Add(b.make(kind, at, s.Key.MinSize()+s.Elem.MinSize()))).Block(work...))
}

func assign(at place, value jen.Code) statements { return one(at.value().Op("=").Add(value)) }
