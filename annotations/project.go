package annotations

import (
	"go/types"
	"slices"
)

func init() {
	register(&Definition{
		Name:    "project",
		Summary: "Writes to a read model after the call has succeeded (dual write).",
		Doc: "If Redis fails, the write is retried and reported, and the call still succeeds. " +
			"Inside rediskit.Transaction it waits for the commit; in any other transaction the call is refused. " +
			"The model needs a version.",
		Examples:   []string{"//redis:project into=Order value=o", "//redis:project into=Order delete=id version=version"},
		On:         OnMethod,
		Repeatable: true,
		Options: []Option{
			{Name: "into", Kind: KindText, Required: true, Help: "a struct of this package with a readmodel directive"},
			{Name: "value", Kind: KindExpr, Help: "the row to apply, a pointer to it, or a slice of either"},
			{Name: "delete", Kind: KindExpr, Help: "the key of the row to delete"},
			{Name: "version", Kind: KindExpr, Help: "with delete, the version of the deleted row"},
		},
		Check: checkProject,
	})
}

// Project is a checked project line. It has either Value, or Delete and Version.
type Project struct {
	Into  *Struct
	Model *ReadModel

	Value    *Expr
	Many     bool // Value is a slice
	Pointers bool // Value, or each of its elements, is a pointer
	Convert  bool // Value is, or points to, another type with the same fields

	Delete  []*Expr // one for each field of the key
	Version *Expr

	Guards []Guard // of all the expressions
}

func checkProject(d *Directive) Spec {
	p := &Project{}
	if d.Failed() || !p.findModel(d) {
		return p
	}
	switch {
	case d.Interface.NoInner:
		d.Errorf("project follows an inner call, and %s has none; call the model's Apply instead", d.Interface.Name)
	case d.Has("delete"):
		d.Forbid("with delete=", "value")
		p.checkDelete(d)
	case d.Has("value"):
		d.Forbid("with value=, whose row has its own", "version")
		p.checkValue(d)
	default:
		d.Errorf("project needs to know what to write; add value=ROW, or delete=KEY version=VERSION")
	}
	d.declareWith()
	p.Guards = GuardsOf(append(slices.Clip(p.Delete), p.Version, p.Value)...)
	return p
}

func (p *Project) findModel(d *Directive) bool {
	name := d.Value("into").Unquoted()
	var models []string
	for _, s := range d.Package.Structs {
		if Named(s.Directives, "readmodel") != nil {
			if models = append(models, s.Name); s.Name == name.Text {
				p.Into, p.Model = s, Find[*ReadModel](s.Directives)
			}
		}
	}
	switch {
	case p.Into == nil && (models == nil || d.Package.Types.Scope().Lookup(name.Text) != nil):
		d.ErrorAt(name.Pos, "%s is not a read model of this package; declare it here, with //redis:readmodel on it", name.Text)
	case p.Into == nil:
		d.Unknown(name, "read model", models)
	case p.Model == nil:
		d.line.failed = true // its own line has reported why
	case p.Model.Version == nil:
		d.ErrorAt(name.Pos, "%s has no version, so two writes could land in the wrong order; add version= to its readmodel line", name.Text)
	case p.Into.Constraint != "" && p.Into.Constraint != d.Decl.Constraint:
		d.ErrorAt(name.Pos, "%s is built only under %s; put both types under the same constraint", name.Text, p.Into.Constraint)
	}
	return !d.Failed()
}

func (p *Project) checkValue(d *Directive) {
	if p.Value = d.Expr("value", AfterCall); p.Value == nil {
		return
	}
	row := p.Value.Type
	if slice, ok := row.Underlying().(*types.Slice); ok {
		p.Many, row = true, slice.Elem()
	}
	if pointer, ok := types.Unalias(row).(*types.Pointer); ok {
		p.Pointers, row = true, pointer.Elem()
	}
	p.Convert = !types.Identical(row, p.Into.Type)
	if p.Convert && (p.Many || !types.ConvertibleTo(row, p.Into.Type)) {
		d.ErrorAt(p.Value.Pos, "%s has type %s, but value= needs %s, a pointer to it or a slice of either; call a function that converts it",
			p.Value.Text, d.Package.TypeString(p.Value.Type), p.Into.Name)
	}
}

func (p *Project) checkDelete(d *Directive) {
	if d.Require("version") {
		p.Version = d.ExprOfType("version", AfterCall, p.Model.Version.Type)
	}
	parts := d.List("delete")
	if len(parts) != len(p.Model.Key) {
		d.OptionErrorf("delete", "the key of %s is (%s); give one value for each part of it", p.Into.Name, columnNames(p.Model.Key))
		return
	}
	for i, part := range parts {
		if e := d.CheckExpr(part, AfterCall); e != nil && d.Assignable(e, p.Model.Key[i].Type, "delete=") {
			p.Delete = append(p.Delete, e)
		}
	}
}

// Layer implements [Spec].
func (*Project) Layer() Layer { return LayerAfter }

// Explain implements [Spec].
func (p *Project) Explain() string {
	if p.Value == nil {
		return "then deletes the row from " + p.Into.Name + " at version " + p.Version.Text
	}
	return "then applies " + p.Value.Text + " to " + p.Into.Name
}
