package annotations

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strconv"
)

// A Method is one method of an annotated interface.
type Method struct {
	Interface *Interface
	Name      string
	Pos       token.Pos
	Signature *types.Signature

	Params   []*Var // all parameters
	Context  *Var   // the first context.Context among them, or nil
	Args     []*Var // the parameters but Context
	Values   []*Var // the results but a final error
	HasError bool   // whether the last result is an error

	// Packed is the one type that carries Values through the layers of a
	// call: struct{} for none, the value's type for one, and for several a
	// struct with an exported field for each.
	Packed types.Type

	// Directives are the lines on the method itself.
	Directives []*Directive

	origin  *Interface // whose entries and counters the method uses
	implied []impliedLine
}

// A Var is a parameter or a result.
type Var struct {
	// Name is the declared name. An unnamed or blank parameter is called
	// ctx, or arg1, arg2 and so on by its place among the Args.
	Name     string
	Type     types.Type // a slice, if Variadic
	Index    int        // in Params or in Values
	Variadic bool
	IsResult bool
}

func newMethod(iface *Interface, fn *types.Func) *Method {
	m := &Method{Interface: iface, Name: fn.Name(), Pos: fn.Pos(), Signature: fn.Signature(), origin: iface}
	m.readParams()
	m.readResults()
	return m
}

func (m *Method) readParams() {
	params, taken := m.Signature.Params(), map[string]bool{}
	for _, v := range slices.AppendSeq(slices.Collect(params.Variables()), m.Signature.Results().Variables()) {
		taken[v.Name()] = true
	}
	for i := range params.Len() {
		v := &Var{Name: params.At(i).Name(), Type: params.At(i).Type(), Index: i}
		v.Variadic = m.Signature.Variadic() && i == params.Len()-1
		m.Params = append(m.Params, v)
		standIn := "ctx"
		if m.Context == nil && IsNamed(v.Type, "context", "Context") {
			m.Context = v
		} else {
			m.Args = append(m.Args, v)
			standIn = "arg" + strconv.Itoa(len(m.Args))
		}
		if !isName(v.Name) {
			v.Name = unique(standIn, taken)
		}
	}
}

func (m *Method) readResults() {
	results := slices.Collect(m.Signature.Results().Variables())
	if n := len(results); n > 0 && IsError(results[n-1].Type()) {
		m.HasError, results = true, results[:n-1]
	}
	var fields []*types.Var
	for i, r := range results {
		m.Values = append(m.Values, &Var{Name: r.Name(), Type: r.Type(), Index: i, IsResult: true})
		// Stored results keep these names, so they must not follow a renamed result.
		fields = append(fields, types.NewField(r.Pos(), m.Interface.Package.Types, "V"+strconv.Itoa(i+1), r.Type(), false))
	}
	if m.Packed = types.NewStruct(fields, nil); len(results) == 1 {
		m.Packed = results[0].Type()
	}
}

// String returns "Interface.Method".
func (m *Method) String() string { return m.Interface.Name + "." + m.Name }

func (m *Method) argNames() []string { return texts(m.Args, func(v *Var) string { return v.Name }) }

// Param returns the parameter with the given name, or nil.
func (m *Method) Param(name string) *Var {
	for _, v := range m.Params {
		if v.Name == name {
			return v
		}
	}
	return nil
}

// Applied returns the lines that apply to m, its interface's included. Once
// they are checked, the outermost layer comes first.
func (m *Method) Applied() []*Directive {
	var lines []*Directive
	for _, d := range m.Interface.Directives {
		if m.inherits(d) {
			lines = append(lines, d)
		}
	}
	lines = append(lines, m.Directives...)
	slices.SortStableFunc(lines, func(a, b *Directive) int { return cmp.Compare(a.layer(), b.layer()) })
	return lines
}

// inherits reports whether a line on the interface applies to m.
func (m *Method) inherits(d *Directive) bool {
	return m.HasError && m.Name != "Close" && (d.Def.Repeatable || Named(m.Directives, d.Def.Name) == nil)
}

func (d *Directive) layer() Layer {
	if d.Spec == nil {
		return LayerNone
	}
	return d.Spec.Layer()
}

// IsNamed reports whether t is the named type pkgPath.name, or an alias or an
// instance of it.
func IsNamed(t types.Type, pkgPath, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkgPath
}

var errorType = types.Universe.Lookup("error").Type()

// IsError reports whether t is the predeclared type error.
func IsError(t types.Type) bool { return types.Identical(t, errorType) }

// IsBasic reports whether t's underlying type is basic and has one of the
// given properties, such as types.IsInteger.
func IsBasic(t types.Type, info types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

func isName(name string) bool { return name != "_" && token.IsIdentifier(name) }

// unique returns name, with underscores added until it is not taken, and takes it.
func unique(name string, taken map[string]bool) string {
	for taken[name] {
		name += "_"
	}
	taken[name] = true
	return name
}
