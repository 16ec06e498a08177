package shapegen

import (
	"fmt"
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// Codec returns an expression of type codec.Codec for s. paramCodec spells the
// codec of each of s.Params().
func (g *Emitter) Codec(s *shape.Shape, paramCodec func(*types.TypeParam) jen.Code) *jen.Statement {
	g.guard(s)
	constructor := g.helper("Codec", s.Type, func() *jen.Statement {
		b := body{Emitter: g, params: typeParams(s.Type)}
		return jen.Params(b.codecParams(s)...).Add(codec("Codec")).Types(g.scope.Type(s.Type)).Block(
			jen.Return(codec("New").Custom(jen.Options{Open: "(", Close: ")", Separator: ",", Multi: true},
				b.fingerprint(s), b.appendFunc(s), b.parseFunc(s), b.cloneFunc(s))),
		)
	})
	return constructor.CallFunc(func(args *jen.Group) {
		for _, p := range s.Params() {
			args.Add(paramCodec(p))
		}
	})
}

func (b body) fingerprint(s *shape.Shape) jen.Code {
	parts := statements{jen.Id(fmt.Sprintf("%#016x", s.Fingerprint()))}
	if s.Has(shape.Marshaled) {
		parts = append(parts, codec("Layout").Types(b.scope.Type(s.Type)).Call())
	}
	for _, c := range b.codecArgs(s) {
		parts = append(parts, jen.Add(c).Dot("Fingerprint").Call())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return codec("Mix").Call(parts...)
}

// Each function makes its own Encoder, Decoder or Cloner. One that the runtime
// passed in through a function value would have to live on the heap.

func (b body) appendFunc(s *shape.Shape) jen.Code {
	return jen.Func().Params(b.id("dst").Index().Byte(), b.id("v").Add(b.scope.Type(s.Type))).
		Params(jen.Index().Byte(), jen.Error()).
		Block(b.around("e", codec("NewEncoder").Call(b.id("dst")), b.encode(s, place{expr: b.local("v")}),
			b.id("e").Dot("Finish").Call())...)
}

func (b body) parseFunc(s *shape.Shape) jen.Code {
	return jen.Func().Params(b.id("data").String()).
		Params(b.id("v").Add(b.scope.Type(s.Type)), jen.Id("_").Error()).
		Block(b.around("d", codec("NewDecoder").Call(b.id("data")), b.decode(s, place{expr: b.local("v")}),
			b.id("v"), b.id("d").Dot("Finish").Call())...)
}

func (b body) cloneFunc(s *shape.Shape) jen.Code {
	if s.Flat() {
		return jen.Nil()
	}
	return jen.Func().Params(b.id("v").Add(b.scope.Type(s.Type)), b.id("measure").Bool()).
		Params(b.scope.Type(s.Type), jen.Int()).
		Block(b.around("c", codec("NewCloner").Call(b.id("measure")), b.clone(s, place{expr: b.local("v")}),
			b.id("v"), b.id("c").Dot("Size").Call())...)
}

func (b body) around(name string, state jen.Code, work statements, results ...jen.Code) statements {
	return append(append(one(b.id(name).Op(":=").New(state)), work...), jen.Return(results...))
}

// A pass is one of encode, decode and clone.
type pass struct {
	name, variable, state string
	bounded               bool // checks the depth of recursive types
}

var (
	encoding = pass{"Encode", "e", "Encoder", true}
	decoding = pass{"Decode", "d", "Decoder", true}
	cloning  = pass{"Clone", "c", "Cloner", false}
)

// call calls the helper that does pass p over s, whose body inline writes.
func (b body) call(p pass, s *shape.Shape, at place, inline func(body, *shape.Shape, place) statements) statements {
	helper := b.helper(p.name, s.Type, func() *jen.Statement {
		b := body{Emitter: b.Emitter, params: typeParams(s.Type)}
		work := inline(b, s, place{expr: b.local("v"), indirect: true})
		if s.Recursive && p.bounded {
			leave := b.id(p.variable).Dot("Leave").Call()
			work = one(jen.If(b.id(p.variable).Dot("Enter").Call()).Block(append(work, leave)...))
		}
		params := statements{b.id(p.variable).Op("*").Add(codec(p.state)), b.id("v").Op("*").Add(b.scope.Type(s.Type))}
		return jen.Params(append(params, b.codecParams(s)...)...).Block(work...)
	})
	return one(helper.Call(append(statements{b.id(p.variable), at.address()}, b.codecArgs(s)...)...))
}

// format spells the codec.Format of a Marshaled shape.
func (g *Emitter) format(s *shape.Shape) jen.Code {
	const protoPath = "google.golang.org/protobuf/proto"
	if s.Format != shape.Protobuf {
		return codec(formatNames[s.Format] + "Methods")
	}
	if g.protobuf == "" {
		g.protobuf = g.scope.Declare("redisProtobuf")
		g.declare(jen.Var().Id(g.protobuf).Op("=").Add(codec("Protobuf")).
			Call(jen.Qual(protoPath, "Marshal"), jen.Qual(protoPath, "Unmarshal")))
	}
	return jen.Id(g.protobuf)
}

var formatNames = map[shape.Format]string{shape.Binary: "Binary", shape.Gob: "Gob", shape.Text: "Text", shape.JSON: "JSON"}

// A primitive is the Encoder's and Decoder's method for a basic kind, and the
// kind that it takes and returns.
type primitive struct {
	method string
	kind   types.BasicKind
}

func primitiveOf(s *shape.Shape) primitive {
	basic := types.Typ[s.BasicKind()]
	switch {
	case basic.Info()&types.IsUnsigned != 0:
		return primitive{"Uint", types.Uint64}
	case basic.Info()&types.IsInteger != 0:
		return primitive{"Int", types.Int64}
	}
	return primitive{upper(basic.Name()), basic.Kind()}
}

func (p primitive) is(t types.Type) bool { return types.Identical(t, types.Typ[p.kind]) }

// isStdTime tells time.Time from a type defined from it.
func isStdTime(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Pkg().Path() == "time"
}
