package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

func init() { register(emitProject) }

func emitProject(w *wrapper, d *annotations.Directive, spec *annotations.Project) {
	type use struct{ from, into *annotations.Decl }
	model := once(w.file, use{w.decl, &spec.Into.Decl}, func() string { return w.addModel(spec) })
	m := w.methods[d.Method]
	m.joinTransactions()
	m.wrap(spec.Layer(), func(c *call) {
		if m.HasError {
			c.check(w.self(model).Dot("CanProject").Call(c.ctx()))
		}
		values, err := c.run()
		after := m.envAfter(values)
		statements := after.guarded(spec.Guards, w.self(model).Add(w.projection(spec, after, c.ctx())))
		if m.HasError {
			statements = []jen.Code{jen.If(jen.Add(err).Op("==").Nil()).Block(statements...)}
		}
		c.add(statements...)
		c.returnValues(values, err)
	})
}

// addModel gives the wrapper a store of the model under its own Name, and returns the field.
func (w *wrapper) addModel(spec *annotations.Project) string {
	own := func(name string) *jen.Statement { return jen.Qual(w.plan.Types.Path(), name) }
	onType := &annotations.Directive{} // all lines into one model share its settings
	cfg := w.configure(onType, annotations.Exported(spec.Into.Name)+"Model", jen.Qual(readmodelPath, "Config"), modelConfig(spec.Model))
	field := w.field(annotations.Unexported(spec.Into.Name)+"Model", jen.Op("*").Add(own(spec.Into.Wrapper)))
	c := w.locals.child().name("c")
	settle := jen.List(jen.Id(c).Dot("Name"), jen.Id(c).Dot("ReadModel")).Op("=").List(w.givenName(), cfg)
	w.construct(field, own(spec.Into.Constructor).Call(w.kit(), jen.Func().Params(jen.Id(c).Op("*").Add(own(spec.Into.Config))).Add(oneLine(settle))))
	return field
}

// projection returns the method call that writes.
func (w *wrapper) projection(spec *annotations.Project, after env, ctx jen.Code) *jen.Statement {
	if spec.Value == nil {
		var parts []jen.Code
		for _, part := range spec.Delete {
			parts = append(parts, after.expr(part))
		}
		key := parts[0]
		if spec.Model.KeyType != "" {
			key = w.modelKey(spec.Model).Values(parts...)
		}
		return jen.Dot("ProjectDelete").Call(ctx, key, after.expr(spec.Version))
	}
	method, rows, rowType := "Project", after.expr(spec.Value), w.typeOf(spec.Into.Type)
	if spec.Pointers {
		method, rowType = "ProjectPointers", jen.Parens(jen.Op("*").Add(rowType))
	}
	if spec.Many {
		rows = jen.Add(rows).Op("...")
	} else if spec.Convert {
		rows = rowType.Call(rows)
	}
	return jen.Dot(method).Call(ctx, rows)
}
