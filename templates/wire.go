package templates

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const wirePath = runtimePath + "wire"

func wireFunc[T ~string](name T) *jen.Statement { return jen.Qual(wirePath, string(name)) }

// wireName spells a key or a topic.
func (w *wrapper) wireName(in env, n *annotations.WireName) *jen.Statement {
	args := []jen.Code{jen.Lit(n.Format)}
	for _, arg := range n.Args {
		args = append(args, w.wireArg(in, arg))
	}
	if n.Raw {
		return wireFunc("Raw").Call(args...)
	}
	return wireFunc("Key").Call(args...)
}

func (w *wrapper) wireNames(in env, names []*annotations.WireName) []jen.Code {
	var spelled []jen.Code
	for _, n := range names {
		spelled = append(spelled, w.wireName(in, n))
	}
	return spelled
}

// wireArg spells an expression as a wire.Arg.
func (w *wrapper) wireArg(in env, arg *annotations.WireArg) *jen.Statement {
	return w.wireValue(arg.Form, in.expr(arg.Expr))
}

func (w *wrapper) wireValue(form *annotations.WireForm, value jen.Code) *jen.Statement {
	switch form.Kind {
	case annotations.WirePointer, annotations.WireList:
		return wireFunc(form.Kind).Call(value, w.wireEncoder(form.Elem))
	case annotations.WireMap:
		return wireFunc(form.Kind).Call(value, w.wireEncoder(form.Key), w.wireEncoder(form.Elem))
	}
	return w.wireEncoder(form).Call(value)
}

// wireEncoder spells the func(T) wire.Arg of a form without elements.
func (w *wrapper) wireEncoder(form *annotations.WireForm) *jen.Statement {
	if form.Kind != annotations.WireHash {
		return wireFunc(form.Kind)
	}
	return w.hashHelper("write", form, func(v string) *jen.Statement {
		var pairs []jen.Code
		for _, f := range form.Fields {
			if f.Form.Kind == annotations.WirePointer {
				pairs = append(pairs, wireFunc("PairIfSet").Call(jen.Lit(f.Name), selectField(v, f), w.wireEncoder(f.Form.Elem)))
			} else {
				pairs = append(pairs, wireFunc("Pair").Call(jen.Lit(f.Name), w.wireValue(f.Form, selectField(v, f))))
			}
		}
		all := wireFunc("All").Custom(jen.Options{Open: "(", Close: ")", Separator: ",", Multi: true}, pairs...)
		return jen.Params(jen.Id(v).Add(w.typeOf(form.Type))).Qual(wirePath, "Arg").Block(jen.Return(all))
	})
}

// wireDecoder spells the wire.Decoder of a form.
func (w *wrapper) wireDecoder(form *annotations.WireForm) *jen.Statement {
	switch form.Kind {
	case annotations.WireTime, annotations.WireUTC:
		return wireFunc("AsTime")
	case annotations.WireUnixMilli, annotations.WireSeconds, annotations.WireMillis:
		return wireFunc("As" + form.Kind)
	case annotations.WireOrJSON, annotations.WireOrZero:
		return wireFunc(form.Kind).Call(w.wireDecoder(form.Elem))
	case annotations.WirePointer:
		return wireFunc("AsPointer").Call(w.wireDecoder(form.Elem))
	case annotations.WireList:
		return wireFunc("AsSlice").Call(w.wireDecoder(form.Elem))
	case annotations.WireMap:
		return wireFunc("AsMap").Call(w.wireDecoder(form.Key), w.wireDecoder(form.Elem))
	case annotations.WireScored:
		return jen.Qual(commandPath, "AsScored").Call(w.wireDecoder(form.Elem))
	case annotations.WireScores:
		return jen.Qual(commandPath, "AsScores").Call(w.wireDecoder(form.Key), w.wireDecoder(form.Elem))
	case annotations.WireHash:
		return w.hashDecoder(form)
	}
	return wireFunc("As" + form.Kind).Types(w.typeOf(form.Type))
}

func (w *wrapper) hashDecoder(form *annotations.WireForm) *jen.Statement {
	return w.hashHelper("read", form, func(v string) *jen.Statement {
		names := w.newScope()
		reply, hash := names.name("reply"), names.name("hash")
		body := []jen.Code{jen.Var().Id(v).Add(w.typeOf(form.Type)), jen.Id(hash).Op(":=").Add(wireFunc("HashOf")).Call(jen.Id(reply))}
		for _, f := range form.Fields {
			body = append(body, selectField(v, f).Op("=").Add(wireFunc("Field")).Call(jen.Op("&").Id(hash), jen.Lit(f.Name), w.wireDecoder(f.Form)))
		}
		body = append(body, jen.Return(jen.Id(v), jen.Id(hash).Dot("Err").Call()))
		return jen.Params(jen.Id(reply).Any()).Params(w.typeOf(form.Type), jen.Error()).Block(body...)
	})
}

// hashHelper spells a method of the wrapper that writes or reads a struct as a
// hash, and declares it on first use. As a method it sees the type parameters.
func (w *wrapper) hashHelper(pass string, form *annotations.WireForm, rest func(v string) *jen.Statement) *jen.Statement {
	type helperOf struct {
		w          *wrapper
		pass, kind string
	}
	return w.self(once(w.file, helperOf{w, pass, types.TypeString(form.Type, nil)}, func() string {
		title := "Struct"
		if named, ok := form.Type.(interface{ Obj() *types.TypeName }); ok {
			title = annotations.Exported(named.Obj().Name())
		}
		name := w.members.name(pass + title)
		w.addMethod(name, "").Add(rest(w.newScope().name("v")))
		w.guardHash(form)
		return name
	}))
}

// guardHash makes the output stop compiling when the struct, or one that it embeds, changes.
func (w *wrapper) guardHash(form *annotations.WireForm) {
	w.shapes.Guard(form.Type)
	for _, f := range form.Fields {
		t := form.Type
		for _, name := range f.Path[:len(f.Path)-1] {
			embedded, _, _ := types.LookupFieldOrMethod(t, false, w.plan.Types, name)
			t = embedded.Type()
			w.shapes.Guard(t)
		}
	}
}

func selectField(v string, f annotations.WireField) *jen.Statement {
	selector := jen.Id(v)
	for _, name := range f.Path {
		selector.Dot(name)
	}
	return selector
}
