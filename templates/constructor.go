package templates

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"
)

func (w *wrapper) constructor() jen.Code {
	options := w.locals.name("options")
	params := slices.Concat([]jen.Code{w.kit().Op("*").Qual(kitPath, "Kit")}, w.params,
		[]jen.Code{jen.Id(options).Op("...").Func().Params(jen.Op("*").Id(w.decl.Config))})
	body := slices.Concat([]jen.Code{w.refuseNil(w.kitName, w.kit().Op("==").Nil())}, w.checks, w.settleConfig(options), w.assemble())

	doc := fmt.Sprintf("%s returns a %s on %s. It does not wait for Redis.", w.decl.Constructor, w.decl.Wrapper, w.kitName)
	return comment(doc).Func().Id(w.decl.Constructor).Add(w.typeParams()).Params(params...).
		Params(jen.Op("*").Add(w.selfType()), jen.Error()).Block(body...)
}

func (w *wrapper) refuseNil(name string, isNil jen.Code) jen.Code {
	err := jen.Qual("errors", "New").Call(jen.Lit(w.decl.Constructor + ": " + name + " is nil"))
	return jen.If(isNil).Block(jen.Return(jen.Nil(), err))
}

// settleConfig fills in the directives' values, and lets the options change them.
func (w *wrapper) settleConfig(options string) []jen.Code {
	option := w.locals.name("option")
	body := append([]jen.Code{jen.Var().Id(w.cfgName).Id(w.decl.Config)}, w.config.defaults...)
	body = append(body, jen.For(jen.List(jen.Id("_"), jen.Id(option)).Op(":=").Range().Id(options)).Block(
		jen.Id(option).Call(jen.Op("&").Id(w.cfgName)),
	))
	if w.nameCopy != "" {
		body = append(body, jen.Id(w.nameCopy).Op(":=").Add(w.cfg()).Dot("Name"))
	}
	if w.iface != nil && w.iface.Inherits {
		body = append(body, w.cfg().Dot("Name").Op("=").Qual(kitPath, "Scoped").Call(jen.Lit(w.decl.Name), w.cfg().Dot("Name")))
	}
	if w.decl.TypeParams != nil {
		body = append(body, w.cfg().Dot("Name").Op("=").Qual(kitPath, "Instantiated").Types(w.selfType()).Call(w.cfg().Dot("Name")))
	}
	return body
}

// givenName is, in the constructor, the config's Name as the user left it.
func (w *wrapper) givenName() *jen.Statement {
	if !w.iface.Inherits && w.decl.TypeParams == nil {
		return w.cfg().Dot("Name")
	}
	if w.nameCopy == "" {
		w.nameCopy = w.locals.name("name")
	}
	return jen.Id(w.nameCopy)
}

// assemble builds the wrapper. The claim comes last, so that a constructor that
// fails can be called again.
func (w *wrapper) assemble() []jen.Code {
	var initial fields
	initial.addIf(w.innerField != "", w.innerField, jen.Id(w.innerName))
	body := []jen.Code{jen.Line().Id(w.receiver).Op(":=").Op("&").Add(initial.of(w.selfType()))}
	if w.usesErr {
		body = append(body, jen.Var().Id(w.errName).Error())
	}
	if !w.unclaimed {
		w.constructCheck(jen.Qual(kitPath, "Claim").Call(w.kit(), jen.Lit(w.plan.Types.Path()+"."+w.decl.Name), w.cfg().Dot("Name")))
	}
	return slices.Concat(body, w.setup, w.start, []jen.Code{jen.Return(jen.Id(w.receiver), jen.Nil())})
}
