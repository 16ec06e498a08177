package templates

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// A method collects the layers of one generated method.
type method struct {
	*annotations.Method
	w *wrapper

	names      *scope   // the parameters, ctxName and errName
	paramNames []string // by Var.Index
	ctxName    string   // also for a method without a context
	errName    string

	layers     []layer
	packedName string
	split      []jen.Code // the methods that call.asMethod made
}

type layer struct {
	order annotations.Layer
	emit  func(*call)
}

func newMethod(w *wrapper, plan *annotations.Method) *method {
	m := &method{Method: plan, w: w, names: w.newScope()}
	for _, v := range plan.Params {
		name := v.Name
		if m.names.has(name) || types.Universe.Lookup(name) != nil {
			name += "Arg"
		}
		m.paramNames = append(m.paramNames, m.names.name(name))
	}
	if m.errName = m.names.name("err"); plan.Context == nil {
		m.ctxName = m.names.name("ctx")
	} else {
		m.ctxName = m.paramNames[plan.Context.Index]
	}
	return m
}

// wrap adds a layer. Layers run by their order, and within one order as they
// were added. emit writes the layer's statements into the call, and ends it
// exactly once: with proceed, or with one of the return functions.
func (m *method) wrap(order annotations.Layer, emit func(c *call)) {
	m.layers = append(m.layers, layer{order, emit})
}

// arg is a parameter, under its name in the output.
func (m *method) arg(v *annotations.Var) *jen.Statement { return jen.Id(m.paramNames[v.Index]) }

// declareParams declares some of the parameters, as the method does.
func (m *method) declareParams(vars []*annotations.Var) []jen.Code {
	var params []jen.Code
	for i, v := range vars {
		if next := i + 1; next < len(vars) && !vars[next].Variadic && vars[next].Type == v.Type {
			params = append(params, m.arg(v))
		} else {
			params = append(params, m.arg(v).Add(m.w.paramType(v.Type, v.Variadic)))
		}
	}
	return params
}

// passParams passes some of the parameters on, with ... after a variadic one.
func (m *method) passParams(vars []*annotations.Var) []jen.Code {
	var args []jen.Code
	for _, v := range vars {
		if v.Variadic {
			args = append(args, m.arg(v).Op("..."))
		} else {
			args = append(args, m.arg(v))
		}
	}
	return args
}

// ctxParam declares the context under the name that calls use for it.
func (m *method) ctxParam() *jen.Statement { return jen.Id(m.ctxName).Qual("context", "Context") }

// packed spells Method.Packed, the one type that carries the method's values.
func (m *method) packed() *jen.Statement {
	if len(m.Values) < 2 {
		return m.w.typeOf(m.Packed)
	}
	if m.packedName == "" {
		m.packedName = m.w.globalName(annotations.Unexported(m.w.decl.Wrapper) + annotations.Exported(m.Name) + "Results")
		m.w.declare(jen.Type().Id(m.packedName).Add(m.w.typeParams()).Op("=").Add(m.w.typeOf(m.Packed)))
	}
	return jen.Id(m.packedName).Add(m.w.typeArgs())
}

// pack makes one packed value of the method's values.
func (m *method) pack(values []jen.Code) *jen.Statement {
	if len(values) == 1 {
		return jen.Add(values[0])
	}
	return m.packed().Values(values...)
}

// unpack returns each of the method's values in a packed one.
func (m *method) unpack(packed jen.Code) []jen.Code {
	if len(m.Values) == 1 {
		return []jen.Code{packed}
	}
	var values []jen.Code
	for field := range m.Packed.(*types.Struct).Fields() {
		values = append(values, jen.Add(packed).Dot(field.Name()))
	}
	return values
}

// emit returns the method's declaration, and those split from it.
func (m *method) emit() []jen.Code {
	slices.SortStableFunc(m.layers, func(a, b layer) int { return cmp.Compare(a.order, b.order) })
	c := &call{method: m, locals: m.names.child(), rest: m.layers, hasCtx: m.Context != nil}
	if m.w.innerField != "" {
		c.inner = m.w.inner()
	}
	c.proceed()
	decl := m.w.methodHead(m.Name, m.doc()).Params(m.declareParams(m.Params)...).Add(m.w.results(m.Signature)).Block(c.body...)
	return append([]jen.Code{decl}, m.split...)
}

// doc echoes the method's directives.
func (m *method) doc() string {
	var lines []string
	for _, d := range m.Applied() {
		if d.Method != nil || d.Spec.Layer() != annotations.LayerNone {
			lines = append(lines, "\t"+d.Text)
		}
	}
	if len(lines) == 0 {
		return m.Name + " is forwarded."
	}
	return m.Name + " applies:\n\n" + strings.Join(lines, "\n")
}
