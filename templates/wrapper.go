package templates

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// A wrapper collects the generated type of one annotated interface or struct:
// its config, its fields, its constructor and its methods.
type wrapper struct {
	*file
	decl    *annotations.Decl
	iface   *annotations.Interface // nil for a struct
	methods map[*annotations.Method]*method

	members *scope // fields and methods
	locals  *scope // of the constructor
	// receiver is the name of the wrapper in its methods and its constructor.
	receiver string

	config configTree
	fields []jen.Code
	params []jen.Code // of the constructor, after the Kit
	checks []jen.Code // of those
	setup  []jen.Code
	start  []jen.Code
	extras []jen.Code

	kitName, cfgName, errName string
	innerName, innerField     string // "" without an inner value
	nameCopy                  string // see givenName
	usesErr                   bool
	unclaimed                 bool // a Kit may have several of these under one Name
}

func newWrapper(f *file, decl *annotations.Decl, iface *annotations.Interface) *wrapper {
	w := &wrapper{file: f, decl: decl, iface: iface, methods: map[*annotations.Method]*method{}}
	w.members = newScope(func(name string) bool { return decl.HasMember(name) || iface != nil && iface.Method(name) != nil })
	w.config.names = newScope(func(name string) bool { return name == "Name" })
	w.receiver = w.typeScope().name(receiverName(iface))
	w.locals = w.newScope()
	w.kitName, w.cfgName, w.errName = w.locals.name("kit"), w.locals.name("cfg"), w.locals.name("err")
	if iface == nil {
		return w
	}
	if !iface.NoInner {
		w.innerName = w.param("inner", w.typeOf(decl.Type))
		w.innerField = w.field("inner", w.typeOf(decl.Type))
	}
	for _, m := range iface.Methods {
		w.methods[m] = newMethod(w, m)
	}
	return w
}

// receiverName lets a parameter called r keep its name.
func receiverName(iface *annotations.Interface) string {
	if iface != nil && slices.ContainsFunc(iface.Methods, func(m *annotations.Method) bool { return m.Param("r") != nil }) {
		return "rk"
	}
	return "r"
}

func (w *wrapper) typeScope() *scope {
	s := newScope(nil)
	for param := range w.decl.TypeParams.TypeParams() {
		s.taken[typeParamName(param)] = true
	}
	return s
}

// newScope returns a scope for the parameters and locals of an extra method.
func (w *wrapper) newScope() *scope {
	s := w.typeScope()
	s.taken[w.receiver] = true
	return s
}

// methodsOf returns the methods that a line applies to.
func (w *wrapper) methodsOf(d *annotations.Directive) []*method {
	var methods []*method
	for _, m := range d.Methods {
		methods = append(methods, w.methods[m])
	}
	return methods
}

// kit is the constructor's *rediskit.Kit.
func (w *wrapper) kit() *jen.Statement { return jen.Id(w.kitName) }

// cfg is the constructor's config, after the user's options have run.
func (w *wrapper) cfg() *jen.Statement { return jen.Id(w.cfgName) }

// self is a field or a method of the wrapper, in its methods and its constructor.
func (w *wrapper) self(member string) *jen.Statement { return jen.Id(w.receiver).Dot(member) }

// inner is the wrapped value.
func (w *wrapper) inner() *jen.Statement { return w.self(w.innerField) }

// stateName is, in the constructor, the name in Redis keys of a line's own
// state: separate for each config Name.
func (w *wrapper) stateName(d *annotations.Directive) *jen.Statement {
	return jen.Qual(kitPath, "Scoped").Call(jen.Lit(d.StateName()), w.cfg().Dot("Name"))
}

// field adds a field to the wrapper and returns its name.
func (w *wrapper) field(want string, t jen.Code) string {
	name := w.members.name(want)
	w.fields = append(w.fields, jen.Id(name).Add(t))
	return name
}

// fieldFor adds a field for a line and returns its name: for the noun "Breaker",
// getBreaker on the method Get and breaker on a type.
func (w *wrapper) fieldFor(d *annotations.Directive, noun string, t jen.Code) string {
	if d.Method == nil {
		return w.field(annotations.Unexported(noun), t)
	}
	return w.field(annotations.Unexported(d.Method.Name)+noun, t)
}

// param adds a parameter to the constructor, before the options, and returns
// its name. Its type can be nil, and the constructor refuses nil.
func (w *wrapper) param(want string, t jen.Code) string {
	name := w.locals.name(want)
	w.params = append(w.params, jen.Id(name).Add(t))
	w.checks = append(w.checks, w.refuseNil(name, jen.Qual(kitPath, "IsNil").Call(jen.Id(name))))
	return name
}

// onConstruct adds statements to the constructor. They run in the order added,
// after the options and before the name is claimed.
func (w *wrapper) onConstruct(statements ...jen.Code) { w.setup = append(w.setup, statements...) }

// onStart adds statements that run last in the constructor, once nothing can fail.
func (w *wrapper) onStart(statements ...jen.Code) { w.start = append(w.start, statements...) }

// construct has the constructor set a field from a call that also returns an error.
func (w *wrapper) construct(field string, call jen.Code) {
	w.usesErr = true
	err := jen.Id(w.errName)
	w.onConstruct(jen.If(jen.List(w.self(field), err).Op("=").Add(call), jen.Add(err).Op("!=").Nil()).Block(jen.Return(jen.Nil(), err)))
}

// constructCheck has the constructor fail if a call that returns only an error does.
func (w *wrapper) constructCheck(call jen.Code) {
	err := jen.Id(w.errName)
	w.onConstruct(jen.If(jen.Add(err).Op(":=").Add(call), jen.Add(err).Op("!=").Nil()).Block(jen.Return(jen.Nil(), err)))
}

// declare adds a declaration after the interface's methods.
func (w *wrapper) declare(decl jen.Code) { w.extras = append(w.extras, decl) }

// addMethod starts an extra method, whose parameters, results and body the
// caller appends. An exported name comes from Directive.DeclareMethod, and any
// other from w.members.
func (w *wrapper) addMethod(name, doc string) *jen.Statement {
	decl := w.methodHead(name, doc)
	w.declare(decl)
	return decl
}

func (w *wrapper) methodHead(name, doc string) *jen.Statement {
	head := jen.Null()
	if doc != "" {
		head = comment(doc)
	}
	return head.Func().Params(jen.Id(w.receiver).Op("*").Add(w.selfType())).Id(name)
}

// selfType is the wrapper's type, with its type arguments.
func (w *wrapper) selfType() *jen.Statement { return jen.Id(w.decl.Wrapper).Add(w.typeArgs()) }

// typeParams declares the type's parameters again: [K comparable, V any], or nothing.
func (w *wrapper) typeParams() *jen.Statement {
	var params []jen.Code
	for param := range w.decl.TypeParams.TypeParams() {
		params = append(params, jen.Id(typeParamName(param)).Add(w.typeOf(param.Constraint())))
	}
	if len(params) == 1 {
		params = append(params, jen.Empty()) // without the comma, [T *U] is an array's length
	}
	return jen.Types(params...)
}

// typeArgs passes the type's parameters on: [K, V], or nothing.
func (w *wrapper) typeArgs() *jen.Statement {
	var args []jen.Code
	for param := range w.decl.TypeParams.TypeParams() {
		args = append(args, w.typeOf(param))
	}
	return jen.Types(args...)
}

func (w *wrapper) emit() {
	// Layers may still add fields and setup, so the methods come first.
	var methods []jen.Code
	for i := 0; w.iface != nil && i < len(w.iface.Methods); i++ {
		methods = append(methods, w.methods[w.iface.Methods[i]].emit()...)
	}
	w.decls = slices.Concat(w.decls, []jen.Code{w.configType(), w.wrapperType(), w.guard(), w.constructor()}, methods, w.extras)
}

func (w *wrapper) wrapperType() jen.Code {
	doc := fmt.Sprintf("%s implements %s with its redis directives applied.", w.decl.Wrapper, w.decl.Name)
	if w.iface == nil {
		doc = fmt.Sprintf("%s keeps %s values in Redis.", w.decl.Wrapper, w.decl.Name)
	}
	return comment(doc).Type().Id(w.decl.Wrapper).Add(w.typeParams()).Struct(w.fields...)
}

// guard stops the build when the interface has changed since it was generated.
func (w *wrapper) guard() jen.Code {
	if w.iface == nil {
		return jen.Null()
	}
	assertion := jen.Var().Id("_").Add(w.typeOf(w.decl.Type)).Op("=").Parens(jen.Op("*").Add(w.selfType())).Call(jen.Nil())
	if w.decl.TypeParams != nil {
		return jen.Func().Id("_").Add(w.typeParams()).Params().Block(assertion)
	}
	return assertion
}
