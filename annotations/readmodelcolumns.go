package annotations

import (
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// A Column is a stored field of a read model.
type Column struct {
	Name string
	Path []string // of selectors from the struct, through those that it embeds
	Type types.Type
	// Kind names the function of runtime/readmodel that converts the field or,
	// if it is Optional, what it points to.
	Kind     string
	Optional bool
}

// Field returns the field's own name.
func (c *Column) Field() string { return c.Path[len(c.Path)-1] }

// ListMethod returns the name of the method that lists rows by the column.
func (c *Column) ListMethod() string { return "By" + Exported(c.Field()) }

func (m *ReadModel) addColumns(d *Directive, t types.Type, outer []string) {
	m.Structs = append(m.Structs, t)
	fields := t.Underlying().(*types.Struct)
	for i := range fields.NumFields() {
		f, path := fields.Field(i), append(slices.Clip(outer), fields.Field(i).Name())
		name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("db"), ",")
		name = strings.TrimSpace(name)
		at := d.Struct.Name + "." + strings.Join(path, ".")
		_, isStruct := f.Type().Underlying().(*types.Struct)
		switch c := newColumn(name, path, f.Type()); {
		case name == "-" || f.Name() == "_":
		case !f.Exported() && f.Pkg() != d.Package.Types || !shape.Nameable(f.Type(), d.Package.Types):
			d.Errorf("%s is hidden in another package, so it cannot be stored; declare the fields in a struct of this package", at)
		case f.Embedded() && name == "" && c.Kind == "JSON" && isStruct:
			m.addColumns(d, f.Type(), path)
		case f.Embedded() && name == "" && c.Kind == "JSON" && c.Optional:
			d.Errorf("%s is an embedded pointer; embed the struct itself, or give it a db tag to store it as JSON", at)
		default:
			m.addColumn(d, c, at)
		}
	}
}

func (m *ReadModel) addColumn(d *Directive, c *Column, at string) {
	for _, other := range m.Columns {
		if other.Name == c.Name || other.Field() == c.Field() {
			d.Errorf(`%s and %s share a name or a column; rename one, or leave it out with db:"-"`, at, strings.Join(other.Path, "."))
			return
		}
	}
	switch c.Kind {
	case "JSON":
		if err := shape.CheckJSON(at, types.NewPointer(c.Type)); err != nil {
			d.Errorf(`%v; give the type Scan and Value methods, or leave the field out with db:"-"`, err)
		}
	case "":
		d.Errorf(`%s has type %s, which no column can hold; use another type, or leave the field out with db:"-"`, at, d.Package.TypeString(c.Type))
	}
	m.Columns = append(m.Columns, c)
}

func newColumn(name string, path []string, t types.Type) *Column {
	c := &Column{Name: name, Path: path, Type: t}
	if name == "" {
		c.Name = snakeCase(c.Field())
	}
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		c.Optional, t = true, pointer.Elem()
	}
	c.Kind = columnKind(t)
	return c
}

// columnKind follows database/sql, so that a field gets what a query would put in it.
func columnKind(t types.Type) string {
	switch {
	case types.TypeString(types.Unalias(t), nil) == "time.Time":
		return "Time"
	case hasMethodLike(t, "Scan", "(any)(error)") && hasMethodLike(t, "Value", "()(database/sql/driver.Value,error)"):
		return "SQL"
	}
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return basicColumnKind(basic)
	}
	if hasMethodLike(t, "MarshalText", "()([]byte,error)") && hasMethodLike(t, "UnmarshalText", "([]byte)(error)") {
		return "Text"
	}
	switch u := t.Underlying().(type) {
	case *types.Slice:
		if types.Identical(u.Elem(), types.Typ[types.Byte]) {
			return "Bytes"
		}
	case *types.Array:
		if types.Identical(u.Elem(), types.Typ[types.Byte]) {
			return ""
		}
	case *types.Struct, *types.Map:
	default:
		return ""
	}
	return "JSON"
}

func basicColumnKind(basic *types.Basic) string {
	switch info := basic.Info(); {
	case basic.Kind() == types.Uintptr:
	case info&types.IsUnsigned != 0:
		return "Uint"
	case info&types.IsInteger != 0:
		return "Int"
	case info&types.IsFloat != 0:
		return "Float"
	case info&types.IsBoolean != 0:
		return "Bool"
	case info&types.IsString != 0:
		return "String"
	}
	return ""
}

// hasMethodLike reports whether *t has the method, with a signature such as "([]byte)(error)".
func hasMethodLike(t types.Type, name, signature string) bool {
	method := types.NewMethodSet(types.NewPointer(t)).Lookup(nil, name)
	if method == nil {
		return false
	}
	spell := func(vars *types.Tuple) string {
		var names []string
		for v := range vars.Variables() {
			names = append(names, types.TypeString(types.Unalias(v.Type()), nil))
		}
		return "(" + strings.Join(names, ",") + ")"
	}
	sig := method.Type().(*types.Signature)
	return strings.NewReplacer("interface{}", "any", "uint8", "byte").Replace(spell(sig.Params())+spell(sig.Results())) == signature
}
