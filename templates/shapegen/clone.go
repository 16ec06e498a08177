package shapegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// clone turns the shallow copy at a place into a deep one. The Cloner c adds up
// what that allocates, so this pass also gives a value's size.
func (b body) clone(s *shape.Shape, at place) statements {
	switch {
	case s.Flat():
		return nil
	case hasHelper(s):
		return b.call(cloning, s, at, body.cloneInline)
	}
	return b.cloneInline(s, at)
}

func (b body) cloneInline(s *shape.Shape, at place) statements {
	switch s.Kind {
	case shape.Bytes:
		return assign(at, b.shallow("CloneSlice", at))
	case shape.Any:
		return assign(at, b.id("c").Dot("Any").Call(at.value()))
	case shape.Param:
		return assign(at, codec("CloneWith").Call(b.id("c"), b.codecOf(s.Type), at.value()))
	case shape.Marshaled:
		return one(codec("CloneAs").Call(b.id("c"), b.format(s), at.address()))
	case shape.Pointer:
		copied := assign(at, b.shallow("ClonePointer", at))
		if s.Elem.Flat() {
			return copied
		}
		return one(jen.If(copied[0], at.value().Op("!=").Nil()).Block(b.clone(s.Elem, at.pointee())...))
	case shape.Slice:
		return append(assign(at, b.shallow("CloneSlice", at)), b.each(s, at, at.value(), body.clone)...)
	case shape.Array:
		return b.each(s, at, at.value(), body.clone)
	case shape.Map:
		return b.cloneEntries(s, at)
	default:
		return b.fields(s, at, body.clone)
	}
}

func (b body) shallow(function string, at place) *jen.Statement {
	return codec(function).Call(b.id("c"), at.value())
}

func flatEntries(s *shape.Shape) bool { return s.Key.Flat() && s.Elem.Flat() }

func (b body) cloneEntries(s *shape.Shape, at place) statements {
	if flatEntries(s) {
		return assign(at, b.shallow("CloneMap", at))
	}
	k, x := b.loopVar("k"), b.loopVar("x")
	work := append(b.inLoop().clone(s.Key, place{expr: k}), b.inLoop().clone(s.Elem, place{expr: x})...)
	work = append(work, assign(at.index(k), jen.Id(x))...)
	return one(jen.For(jen.List(jen.Id(k), jen.Id(x)).Op(":=").Range().Add(codec("ReplaceMap")).Call(b.id("c"), at.address())).Block(work...))
}
