package annotations

import (
	"go/types"
	"slices"
	"strings"
	"time"
)

func init() {
	register(&Definition{
		Name:    "readmodel",
		Summary: "Keeps a copy of a database table in Redis, to answer queries.",
		Doc: "The store has Get, GetMany, a paged ByX for each index, and with a version Apply and Delete. " +
			"It is filled by project, by its Sync method, or by its Capture method.\n\n" +
			`A field's column is named by its db tag, or else by its name in snake case. db:"-" leaves a field out.`,
		Examples: []string{"//redis:readmodel key=ID version=Version index=UserID table=orders"},
		On:       OnStruct,
		Options: []Option{
			{Name: "key", Kind: KindList, Default: "ID", Help: "the fields that identify a row"},
			{Name: "version", Kind: KindText, Help: "an integer or time field that grows with each change of a row"},
			{Name: "index", Kind: KindList, Help: "the fields by which rows can be listed"},
			{Name: "table", Kind: KindText, Help: "the table, or schema.table; the struct's name in snake case if absent"},
			{Name: "tombstones", Kind: KindDuration, Help: "how long a deleted row's version is remembered; for ever if absent"},
		},
		Check: checkReadModel,
	})
}

// ReadModel is a checked readmodel line.
type ReadModel struct {
	// Name is the model's name in Redis keys. It leaves the package out, since
	// the services that write and read a model each declare the struct.
	Name       string
	Table      string
	Columns    []*Column
	Structs    []types.Type // the struct and those that it embeds
	Key        []*Column
	KeyType    string  // the name of the generated struct, if the key has several fields
	Version    *Column // nil if there is none
	Indexes    []*Column
	Tombstones time.Duration
}

func checkReadModel(d *Directive) Spec {
	m := &ReadModel{Table: d.String("table")}
	if m.Table == "" {
		m.Table = snakeCase(d.Struct.Name)
	}
	m.Name = m.Table + "." + d.Struct.Name
	if parts := strings.Split(m.Table, "."); len(parts) > 2 || slices.Contains(parts, "") {
		d.OptionErrorf("table", "%q is not a table's name; write orders or shop.orders", m.Table)
	}
	if d.Struct.TypeParams != nil {
		d.Errorf("%s is generic, so its columns have no fixed types; declare a type for one instance of it", d.Struct.Name)
		return m
	}
	if m.addColumns(d, d.Struct.Type, nil); d.Failed() {
		return m
	}
	m.checkKey(d)
	m.checkVersion(d)
	m.checkIndexes(d)
	return m
}

func (m *ReadModel) checkKey(d *Directive) {
	if !d.Has("key") && !slices.ContainsFunc(m.Columns, func(c *Column) bool { return strings.EqualFold(c.Field(), "ID") }) {
		d.Errorf("%s has no field ID; name its primary key with key=", d.Struct.Name)
		return
	}
	m.Key = m.columnsIn(d, "key")
	for _, c := range m.Key {
		if c.Optional || c.Kind == "JSON" || c.Kind == "Float" || !types.Comparable(c.Type) {
			d.OptionErrorf("key", "%s has type %s, which cannot be a key; use an integer, a string or a comparable type such as a UUID", c.Field(), d.Package.TypeString(c.Type))
		}
	}
	if len(m.Key) > 1 {
		m.KeyType = d.DeclareName(d.Decl.Wrapper + "Key")
	}
}

func (m *ReadModel) checkVersion(d *Directive) {
	if !d.Has("version") {
		d.Forbid("without version=", "tombstones")
		return
	}
	m.Tombstones = d.Duration("tombstones")
	d.Positive("tombstones")
	switch columns := m.columnsIn(d, "version"); {
	case len(columns) == 0:
	case len(columns) > 1:
		d.OptionErrorf("version", "version= takes one field; keep one")
	case columns[0].Optional || !slices.Contains([]string{"Int", "Uint", "Time"}, columns[0].Kind):
		d.OptionErrorf("version", "%s has type %s, which cannot be a version; use an integer or a time.Time", columns[0].Field(), d.Package.TypeString(columns[0].Type))
	case slices.Contains(m.Key, columns[0]):
		d.OptionErrorf("version", "%s is in the key, so it never changes; use another field, or leave version= out", columns[0].Field())
	default:
		m.Version = columns[0]
	}
}

func (m *ReadModel) checkIndexes(d *Directive) {
	m.Indexes = m.columnsIn(d, "index")
	for _, c := range m.Indexes {
		if c.Kind == "JSON" {
			d.OptionErrorf("index", "%s is stored as JSON, which cannot be indexed; index a plain field", c.Field())
		}
		d.DeclareMethod(c.ListMethod())
	}
}

// columnsIn reads a list of fields, which may also be given by their columns' names.
func (m *ReadModel) columnsIn(d *Directive, option string) (columns []*Column) {
	var fields []string
	for _, c := range m.Columns {
		fields = append(fields, c.Field())
	}
	items := d.List(option)
	if len(items) == 0 && d.Has(option) {
		d.OptionErrorf(option, "%s= is empty; name a field", option)
	}
	for _, item := range items {
		i := slices.Index(fields, item.Text)
		if i < 0 {
			i = slices.IndexFunc(m.Columns, func(c *Column) bool { return c.Name == item.Text || strings.EqualFold(c.Field(), item.Text) })
		}
		switch {
		case i < 0:
			d.Unknown(item, "field", fields)
		case slices.Contains(columns, m.Columns[i]):
			d.ErrorAt(item.Pos, "%s is listed twice; keep one", item.Text)
		default:
			columns = append(columns, m.Columns[i])
		}
	}
	return columns
}

// Layer implements [Spec].
func (*ReadModel) Layer() Layer { return LayerNone }

// Explain implements [Spec].
func (m *ReadModel) Explain() string {
	text := "a read model of table " + m.Table + ", keyed by " + columnNames(m.Key)
	if m.Version != nil {
		text += ", ordered by " + m.Version.Name
	}
	if m.Indexes != nil {
		text += ", listed by " + columnNames(m.Indexes)
	}
	return text + "\ncolumns: " + columnNames(m.Columns)
}

func columnNames(columns []*Column) string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return strings.Join(names, ", ")
}
