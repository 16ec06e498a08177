package templates

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const sessionPath = runtimePath + "session"

func init() { register(emitSession) }

func emitSession(w *wrapper, d *annotations.Directive, spec *annotations.Session) {
	var values, schema fields
	values.add("Idle", duration(spec.Idle))
	values.add("Max", duration(spec.Max))
	values.addIf(spec.Cookie != "", "Cookie", jen.Lit(spec.Cookie))
	values.addIf(spec.Domain != "", "Domain", jen.Lit(spec.Domain))
	configType := jen.Qual(sessionPath, "Config")
	cfg := w.configure(d, "Session", configType, values.of(configType))

	value := w.typeOf(w.decl.Type)
	store := w.members.name("Store")
	w.fields = append(w.fields, jen.Op("*").Qual(sessionPath, "Store").Types(value))
	if spec.User != nil {
		schema.add("User", w.sessionUser(spec))
		w.addMethod("DestroyUser", "DestroyUser ends every session whose "+spec.User.String()+" is user.").
			Params(jen.Id("ctx").Qual("context", "Context"), jen.Id("user").Add(w.typeOf(spec.UserType))).Error().
			Block(jen.Return(w.self(store).Dot("DestroyUser").Call(jen.Id("ctx"), userName(spec.UserType, jen.Id("user")))))
	}
	if len(spec.Omit) > 0 {
		schema.add("Omit", w.sessionOmit(spec))
	}
	name := jen.Qual(kitPath, "Scoped").Call(jen.Lit(spec.Name), w.cfg().Dot("Name"))
	w.construct(store, jen.Qual(sessionPath, "New").Call(w.kit(), name, cfg, schema.of(jen.Qual(sessionPath, "Schema").Types(value))))
	for _, t := range spec.Structs {
		w.shapes.Guard(t)
	}
}

// sessionFunc declares a method that takes a pointer v to the session's value, and returns the method value.
func (w *wrapper) sessionFunc(want string, result jen.Code, body []jen.Code) *jen.Statement {
	name := w.members.name(want)
	w.addMethod(name, "").Params(jen.Id("v").Op("*").Add(w.typeOf(w.decl.Type))).Add(result).Block(body...)
	return w.self(name)
}

func (w *wrapper) sessionUser(spec *annotations.Session) *jen.Statement {
	var nilTests []jen.Code
	id := jen.Id("v")
	for _, f := range spec.User {
		if id = jen.Add(id).Dot(f.Name()); isPointerField(f) {
			nilTests = append(nilTests, jen.Add(id).Op("==").Nil())
		}
	}
	if isPointerField(spec.User[len(spec.User)-1]) {
		id = jen.Op("*").Add(id)
	}
	var body []jen.Code
	if len(nilTests) > 0 {
		body = append(body, jen.If(join("||", nilTests)).Block(jen.Return(jen.Lit(""))))
	}
	return w.sessionFunc("user", jen.String(), append(body, jen.Return(userName(spec.UserType, id))))
}

// userName spells an id of type t as the string that the store knows its user by.
func userName(t types.Type, id *jen.Statement) *jen.Statement {
	switch {
	case t == types.Typ[types.String]:
		return id
	case annotations.IsBasic(t, types.IsString):
		return jen.String().Call(id)
	case annotations.IsBasic(t, types.IsInteger):
		return jen.Qual(sessionPath, "IntUser").Call(id)
	}
	return jen.Qual(sessionPath, "TextUser").Call(id)
}

func (w *wrapper) sessionOmit(spec *annotations.Session) *jen.Statement {
	var body []jen.Code
	for _, path := range spec.Omit {
		body = append(body, w.clearField(jen.Id("v"), path))
	}
	return w.sessionFunc("omit", jen.Null(), body)
}

// clearField copies what it passes behind a pointer, which is still the caller's.
func (w *wrapper) clearField(owner *jen.Statement, path annotations.FieldPath) jen.Code {
	field := jen.Add(owner).Dot(path[0].Name())
	switch {
	case len(path) == 1:
		return field.Op("=").Add(w.zero(path[0].Type()))
	case !isPointerField(path[0]):
		return w.clearField(field, path[1:])
	}
	return jen.If(jen.Add(field).Op("!=").Nil()).Block(
		jen.Add(field).Op("=").New(jen.Op("*").Add(field)),
		w.clearField(field, path[1:]),
	)
}

func isPointerField(f *types.Var) bool {
	_, ok := f.Type().Underlying().(*types.Pointer)
	return ok
}
