package templates

import (
	"fmt"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const readmodelPath = runtimePath + "readmodel"

func init() { register(emitReadModel) }

func emitReadModel(w *wrapper, d *annotations.Directive, model *annotations.ReadModel) {
	w.unclaimed = true // every store of a model is a view of the same rows
	for _, t := range model.Structs {
		w.shapes.Guard(t)
	}
	field, arguments, constructor := "Store", []jen.Code{w.modelKey(model), w.typeOf(w.decl.Type)}, jen.Qual(readmodelPath, "New")
	if model.Version != nil {
		version := w.typeOf(model.Version.Type)
		field, arguments, constructor = "Versioned", append(arguments, version), jen.Qual(readmodelPath, "NewVersioned").Types(version)
	}
	w.fields = append(w.fields, jen.Op("*").Qual(readmodelPath, field).Types(arguments...))

	cfg := w.configure(d, "ReadModel", jen.Qual(readmodelPath, "Config"), modelConfig(model))
	name := jen.Qual(kitPath, "Scoped").Call(jen.Lit(model.Name), w.cfg().Dot("Name"))
	schema := w.globalName(annotations.Unexported(w.decl.Wrapper) + "Schema")
	w.construct(field, constructor.Call(w.kit(), name, cfg, jen.Qual(w.plan.Types.Path(), schema).Call()))

	for _, column := range model.Indexes {
		w.emitListMethod(column)
	}
	if model.KeyType != "" {
		w.emitModelKey(model)
	}
	w.emitModelSchema(schema, model)
}

// modelConfig is the directive's settings, or nil if they are all zero.
func modelConfig(model *annotations.ReadModel) jen.Code {
	if model.Tombstones == 0 {
		return nil
	}
	return jen.Qual(readmodelPath, "Config").Values(jen.Id("Tombstones").Op(":").Add(duration(model.Tombstones)))
}

func (w *wrapper) modelKey(model *annotations.ReadModel) *jen.Statement {
	if model.KeyType != "" {
		return jen.Qual(w.plan.Types.Path(), model.KeyType)
	}
	return w.typeOf(model.Key[0].Type)
}

func (w *wrapper) emitModelKey(model *annotations.ReadModel) {
	var parts []jen.Code
	for _, column := range model.Key {
		parts = append(parts, jen.Id(column.Field()).Add(w.typeOf(column.Type)))
	}
	w.declare(comment(fmt.Sprintf("%s identifies one %s.", model.KeyType, w.decl.Name)).Type().Id(model.KeyType).Struct(parts...))
}

func (w *wrapper) emitListMethod(column *annotations.Column) {
	names := w.newScope()
	ctx, page, value := names.name("ctx"), names.name("page"), names.name(annotations.Unexported(column.Field()))
	rows, next, err := names.name("rows"), names.name("next"), names.name("err")
	doc := fmt.Sprintf(`%s returns a page of the rows with this %s, in key order, and the cursor of the next page or "".`, column.ListMethod(), column.Field())
	w.addMethod(column.ListMethod(), doc).
		Params(jen.Id(ctx).Qual("context", "Context"), jen.Id(value).Add(w.typeOf(column.Type)), jen.Id(page).Qual(readmodelPath, "Page")).
		Params(jen.Id(rows).Index().Add(w.typeOf(w.decl.Type)), jen.Id(next).String(), jen.Id(err).Error()).
		Block(jen.Return(jen.Qual(readmodelPath, "List").Call(jen.Id(ctx), w.self("Store"), jen.Lit(column.Name), jen.Id(value), jen.Id(page))))
}

func (w *wrapper) emitModelSchema(name string, model *annotations.ReadModel) {
	row := func() *jen.Statement { return jen.Id("row").Op("*").Add(w.typeOf(w.decl.Type)) }
	entry := func(name string, value jen.Code) jen.Code { return jen.Id(name).Op(":").Add(value) }
	lines := jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}

	var columns []jen.Code
	for _, column := range model.Columns {
		maker := "Field"
		if column.Optional {
			maker = "Optional"
		}
		get := jen.Func().Params(row()).Op("*").Add(w.typeOf(column.Type)).Add(oneLine(jen.Return(jen.Op("&").Add(rowField(column)))))
		columns = append(columns, jen.Qual(readmodelPath, maker).Call(jen.Lit(column.Name), jen.Qual(readmodelPath, column.Kind), get))
	}
	entries := []jen.Code{
		entry("Table", jen.Lit(model.Table)),
		entry("Columns", jen.Index().Qual(readmodelPath, "Column").Types(w.typeOf(w.decl.Type)).Custom(lines, columns...)),
		entry("Key", columnList(model.Key)),
		entry("SetKey", jen.Func().Params(row(), jen.Id("key").Add(w.modelKey(model))).Add(oneLine(assignKey(model)))),
	}
	if model.Version != nil {
		entries = append(entries, entry("Version", jen.Lit(model.Version.Name)))
	}
	if model.Indexes != nil {
		entries = append(entries, entry("Indexes", columnList(model.Indexes)))
	}
	schema := jen.Qual(readmodelPath, "Schema").Types(w.modelKey(model), w.typeOf(w.decl.Type))
	w.declare(jen.Func().Id(name).Params().Add(schema).Block(jen.Return(jen.Add(schema).Custom(lines, entries...))))
}

func oneLine(statement jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}"}, statement)
}

func rowField(column *annotations.Column) *jen.Statement {
	return jen.Id("row." + strings.Join(column.Path, "."))
}

func assignKey(model *annotations.ReadModel) *jen.Statement {
	if model.KeyType == "" {
		return rowField(model.Key[0]).Op("=").Id("key")
	}
	var to, from []jen.Code
	for _, column := range model.Key {
		to, from = append(to, rowField(column)), append(from, jen.Id("key").Dot(column.Field()))
	}
	return jen.List(to...).Op("=").List(from...)
}

func columnList(columns []*annotations.Column) *jen.Statement {
	var names []jen.Code
	for _, column := range columns {
		names = append(names, jen.Lit(column.Name))
	}
	return jen.Index().String().Values(names...)
}
