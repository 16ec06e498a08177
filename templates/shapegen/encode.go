package shapegen

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// encode writes the value at a place to the Encoder e.
func (b body) encode(s *shape.Shape, at place) statements {
	if hasHelper(s) {
		return b.call(encoding, s, at, body.encodeInline)
	}
	return b.encodeInline(s, at)
}

func (b body) encodeInline(s *shape.Shape, at place) statements {
	switch s.Kind {
	case shape.Basic:
		p, v := primitiveOf(s), at.value()
		if !p.is(s.Type) {
			v = jen.Id(types.Typ[p.kind].Name()).Call(v)
		}
		return one(b.write(p.method, v))
	case shape.Bytes:
		return one(b.write("Bytes", at.value()))
	case shape.ByteArray:
		return one(b.write("Array", at.index(":").value()))
	case shape.Time:
		if !isStdTime(s.Type) {
			return one(b.write("Time", jen.Qual("time", "Time").Call(at.value())))
		}
		return one(b.write("Time", at.value()))
	case shape.Any:
		return one(b.write("Any", at.value()))
	case shape.Param:
		return one(codec("EncodeWith").Call(b.id("e"), b.codecOf(s.Type), at.value()))
	case shape.Marshaled:
		return one(codec("EncodeAs").Call(b.id("e"), b.format(s), at.address()))
	case shape.Pointer:
		return when(b.write("Present", at.value().Op("!=").Nil()), b.encode(s.Elem, at.pointee()))
	case shape.Slice:
		return when(b.writeLen(at), b.each(s, at, at.value(), body.encode))
	case shape.Array:
		return b.each(s, at, at.value(), body.encode)
	case shape.Map:
		return when(b.writeLen(at), b.encodeEntries(s, at))
	default:
		return b.fields(s, at, body.encode)
	}
}

func (b body) write(method string, args ...jen.Code) *jen.Statement {
	return b.id("e").Dot(method).Call(args...)
}

func (b body) writeLen(at place) *jen.Statement {
	return b.write("Len", jen.Len(at.value()), at.value().Op("==").Nil())
}

func (b body) encodeEntries(s *shape.Shape, at place) statements {
	k, x := b.loopVar("k"), b.loopVar("x")
	keys, values := b.inLoop().encode(s.Key, place{expr: k}), b.inLoop().encode(s.Elem, place{expr: x})
	variables := jen.List(jen.Id(k), jen.Id(x))
	switch {
	case len(keys)+len(values) == 0:
		return nil
	case len(keys) == 0:
		variables = jen.List(jen.Id("_"), jen.Id(x))
	case len(values) == 0:
		variables = jen.Id(k)
	}
	return one(jen.For(variables.Op(":=").Range().Add(at.value())).Block(append(keys, values...)...))
}

// A step writes one pass over the value at a place. It writes nothing if the
// pass has no work there.
type step func(body, *shape.Shape, place) statements

func (b body) fields(s *shape.Shape, at place, do step) statements {
	var work statements
	for _, f := range s.Fields {
		work = append(work, do(b, f.Shape, at.field(f.Name))...)
	}
	return work
}

// each does a step for every index that ranging over indexes gives.
func (b body) each(s *shape.Shape, at place, indexes jen.Code, do step) statements {
	i := b.loopVar("i")
	work := do(b.inLoop(), s.Elem, at.index(i))
	if len(work) == 0 {
		return nil
	}
	return one(jen.For(jen.Id(i).Op(":=").Range().Add(indexes)).Block(work...))
}

// when makes a call, and does the work if that returns true.
func when(call jen.Code, work statements) statements {
	if len(work) == 0 {
		return one(call)
	}
	return one(jen.If(call).Block(work...))
}
