package annotations

import (
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// A Target is a checked call that names entries of a method, such as
// Get(id), Other.List(org, _) or Find({Owner: result.Owner}).
type Target struct {
	Text   string
	Pos    token.Pos
	Method *Method
	Args   []*Argument // one for each of Method.Args
}

// An Argument gives a parameter, or a field of one, in a [Target]. With
// neither Value nor Fields it is _, and matches anything.
type Argument struct {
	Name string // of the parameter or field
	Type types.Type
	Pos  token.Pos

	// Value is assignable to Type or, if Spread, is a slice or an array whose
	// elements are: the target then applies once for each.
	Value  *Expr
	Spread bool
	// Fields are those that a struct literal gives. The rest match anything.
	Fields []*Argument
}

// IsAny reports whether a matches every value.
func (a *Argument) IsAny() bool { return a.Value == nil && len(a.Fields) == 0 }

// Exprs returns the target's expressions in order.
func (t *Target) Exprs() []*Expr { return argumentExprs(t.Args) }

func argumentExprs(args []*Argument) []*Expr {
	var exprs []*Expr
	for _, a := range args {
		if a.Value != nil {
			exprs = append(exprs, a.Value)
		}
		exprs = append(exprs, argumentExprs(a.Fields)...)
	}
	return exprs
}

// UsesResults reports whether t can only be evaluated after the call.
func (t *Target) UsesResults() bool { return slices.ContainsFunc(t.Exprs(), (*Expr).UsesResults) }

// Target reads a call target. It returns nil if the option is absent or wrong.
func (d *Directive) Target(option string, when When) *Target {
	v := d.Value(option)
	if v.Text == "" {
		return nil
	}
	return d.CheckTarget(v, when)
}

const identifier = `[\pL_][\pL\pN_]*`

var (
	targetForm  = regexp.MustCompile(`^(?:(` + identifier + `)\.)?(` + identifier + `)\((.*)\)$`)
	literalForm = regexp.MustCompile(`^&?(` + identifier + `(?:\.` + identifier + `)?)?\{(.*)\}$`)
	fieldForm   = regexp.MustCompile(`^(` + identifier + `)\s*:`)
)

// CheckTarget checks v as a call target. It returns nil if it is wrong.
func (d *Directive) CheckTarget(v Value, when When) *Target {
	at := targetForm.FindStringSubmatchIndex(v.Text)
	if at == nil {
		d.ErrorAt(v.Pos, "%s is not a call; write a method with its arguments, such as Get(id) or List(org, _)", v.Text)
		return nil
	}
	iface := d.Interface
	if at[2] >= 0 {
		iface = d.lookupInterface(v.slice(at[2], at[3]))
	}
	if iface == nil {
		return nil
	}
	t := &Target{Text: v.Text, Pos: v.Pos, Method: d.lookupMethod(iface, v.slice(at[4], at[5]))}
	if t.Method == nil || !d.checkArguments(t, v.slice(at[6], at[7]).Split(), when) {
		return nil
	}
	return t
}

func (d *Directive) lookupInterface(name Value) *Interface {
	iface := d.Package.Interface(name.Text)
	if iface == nil {
		var names []string
		for _, i := range d.Package.Interfaces {
			names = append(names, i.Name)
		}
		d.Unknown(name, "annotated interface", names)
	}
	return iface
}

func (d *Directive) checkArguments(t *Target, given []Value, when When) bool {
	m, before := t.Method, len(d.Package.diagnostics)
	if m.Context != nil && d.Method != nil && d.Method.Context != nil && len(given) > m.Context.Index && given[m.Context.Index].Text == d.Method.Context.Name {
		given = slices.Delete(given, m.Context.Index, m.Context.Index+1)
	}
	given = withIgnored(m, given, t.Pos)
	if m.Signature.Variadic() && len(given) == len(m.Args)-1 {
		given = append(given, Value{"_", t.Pos})
	}
	if len(given) != len(m.Args) {
		d.ErrorAt(t.Pos, "%s has the wrong number of arguments; write %s(%s), with _ for any value", t.Text, m.Name, strings.Join(m.argNames(), ", "))
		return false
	}
	for i, param := range m.Args {
		v := given[i]
		if param.Variadic {
			v.Text = strings.TrimSuffix(v.Text, "...") // the slice is the argument, as in Go
		}
		t.Args = append(t.Args, d.checkArgument(param.Name, param.Type, v, when))
	}
	return len(d.Package.diagnostics) == before
}

func (d *Directive) checkArgument(name string, want types.Type, v Value, when When) *Argument {
	a := &Argument{Name: name, Type: want, Pos: v.Pos}
	fields, isStruct := pointee(want).Underlying().(*types.Struct)
	if at := literalForm.FindStringSubmatchIndex(v.Text); at != nil && isStruct {
		if at[2] >= 0 {
			d.checkLiteralType(v.slice(at[2], at[3]), a)
		}
		if d.Package.Unwritable(want) != "" {
			d.ErrorAt(v.Pos, "this package cannot name the type of %s; write a value or _ instead of a literal", name)
		}
		d.checkFields(a, fields, v.slice(at[4], at[5]).Split(), when)
		return a
	}
	if v.Text == "_" {
		return a
	}
	v.Text, a.Spread = strings.CutSuffix(v.Text, "...")
	switch a.Value = d.CheckExpr(v, when); {
	case a.Value == nil:
	case a.Spread:
		if elem := elementType(a.Value.Type); elem == nil || !types.AssignableTo(elem, want) {
			d.ErrorAt(v.Pos, "%s has type %s; before ... write a slice of %s", v.Text, d.Package.TypeString(a.Value.Type), d.Package.TypeString(want))
		}
	case !a.Value.AssignableTo(want) && elementType(a.Value.Type) != nil && types.AssignableTo(elementType(a.Value.Type), want):
		d.ErrorAt(v.Pos, "%s is a list, but %s is one value; write %s... to name each element", v.Text, name, v.Text)
	default:
		d.Assignable(a.Value, want, name)
	}
	return a
}

func (d *Directive) checkLiteralType(name Value, a *Argument) {
	if e := d.checkValueOrType(name, NoCall); e != nil && (!e.isType || !types.Identical(e.Type, pointee(a.Type))) {
		d.ErrorAt(name.Pos, "%s has type %s, not %s; leave the type's name out", a.Name, d.Package.TypeString(a.Type), name.Text)
	}
}

func (d *Directive) checkFields(a *Argument, fields *types.Struct, given []Value, when When) {
	var names []string
	byName := map[string]*types.Var{}
	for field := range fields.Fields() {
		if !d.Package.isHidden(field) {
			names, byName[field.Name()] = append(names, field.Name()), field
		}
	}
	isKeyed := func(v Value) bool { return fieldForm.MatchString(v.Text) }
	if len(given) == fields.NumFields() && len(given) == len(names) && !slices.ContainsFunc(given, isKeyed) {
		for i, v := range given {
			a.addField(d.checkArgument(names[i], fields.Field(i).Type(), v, when))
		}
		return
	}
	seen := map[string]bool{}
	for _, v := range given {
		at := fieldForm.FindStringSubmatchIndex(v.Text)
		if at == nil {
			d.ErrorAt(v.Pos, "%s names no field; write Field: value", v.Text)
			continue
		}
		switch name := v.slice(0, at[3]); {
		case byName[name.Text] == nil:
			d.Unknown(name, d.Package.TypeString(a.Type)+" field", names)
		case seen[name.Text]:
			d.ErrorAt(v.Pos, "the field %s is given twice; keep one", name.Text)
		default:
			seen[name.Text] = true
			a.addField(d.checkArgument(name.Text, byName[name.Text].Type(), v.from(at[1]).trim(), when))
		}
	}
}

func (a *Argument) addField(field *Argument) {
	if !field.IsAny() {
		a.Fields = append(a.Fields, field)
	}
}

// elementType returns the element type of a slice or an array, or nil.
func elementType(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return t.Elem()
	case *types.Array:
		return t.Elem()
	}
	return nil
}
