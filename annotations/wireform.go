package annotations

import (
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// A WireKind is a way to write a value as words of a command, or to read one
// from a reply. Its text names the function of package wire that does so.
type WireKind string

// The kinds. Some are only written, and some only read.
const (
	WireString    WireKind = "String"
	WireBytes     WireKind = "Bytes"
	WireInt       WireKind = "Int"
	WireUint      WireKind = "Uint"
	WirePlain     WireKind = "Plain"
	WireFloat     WireKind = "Float"
	WireBool      WireKind = "Bool"
	WirePositive  WireKind = "Positive"
	WireTime      WireKind = "Time"
	WireUTC       WireKind = "UTC"
	WireUnix      WireKind = "Unix"
	WireUnixMilli WireKind = "UnixMilli"
	WireSeconds   WireKind = "Seconds"
	WireMillis    WireKind = "Millis"
	WireText      WireKind = "Text"
	WireJSON      WireKind = "JSON"
	WirePointer   WireKind = "Pointer"
	WireList      WireKind = "List"
	WireMap       WireKind = "Map"
	WireHash      WireKind = "Hash"
	WireScored    WireKind = "Scored"
	WireScores    WireKind = "Scores"
	WireOrJSON    WireKind = "OrJSON"
	WireOrZero    WireKind = "OrZero"
)

// A WireForm says how values of a type travel.
type WireForm struct {
	Kind      WireKind
	Type      types.Type
	Key, Elem *WireForm
	Fields    []WireField // of a hash
}

// A WireField is a struct's field as a field of a hash.
type WireField struct {
	Name string
	Path []string // the selectors that reach it
	Form *WireForm
}

// A WireArg is an expression that is sent.
type WireArg struct {
	Expr *Expr
	Form *WireForm
}

// WireResults says how a reply becomes a method's results.
type WireResults struct {
	// Forms has one form for a single value, and several for a list of results.
	Forms []*WireForm
	// Optional says that a bool follows the value, false if it is missing.
	Optional bool
	// Flagged says that the reply may also list the value and that bool.
	Flagged bool
}

func isBool(t types.Type) bool       { return IsBasic(t, types.IsBoolean) }
func isGoTime(t types.Type) bool     { return IsNamed(t, "time", "Time") }
func isGoDuration(t types.Type) bool { return IsNamed(t, "time", "Duration") }

// scalarForm returns the form of a type that is one word of plain text, or nil.
func scalarForm(t types.Type) *WireForm {
	var kind WireKind
	switch slice, _ := t.Underlying().(*types.Slice); {
	case isGoTime(t):
		kind = WireTime
	case IsBasic(t, types.IsString):
		kind = WireString
	case IsBasic(t, types.IsUnsigned):
		kind = WireUint
	case IsBasic(t, types.IsInteger):
		kind = WireInt
	case IsBasic(t, types.IsFloat):
		kind = WireFloat
	case isBool(t):
		kind = WireBool
	case marshalsText(t):
		kind = WireText
	case slice != nil && types.Identical(slice.Elem(), types.Typ[types.Byte]):
		kind = WireBytes
	default:
		return nil
	}
	return &WireForm{Kind: kind, Type: t}
}

// marshalsText reports whether t has MarshalText and UnmarshalText that cover all of it.
func marshalsText(t types.Type) bool {
	methods := types.NewMethodSet(types.NewPointer(t))
	marshal := methods.Lookup(nil, "MarshalText")
	if marshal == nil || methods.Lookup(nil, "UnmarshalText") == nil {
		return false
	}
	st, isStruct := t.Underlying().(*types.Struct)
	return !isStruct || len(marshal.Index()) == 1 || st.NumFields() == 1
}

// pointerElem returns what an unnamed pointer type points to, or nil.
func pointerElem(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return nil
}

// listElem returns the element type of a slice that is not one word, or nil.
func listElem(t types.Type) types.Type {
	if s, ok := t.Underlying().(*types.Slice); ok && scalarForm(t) == nil {
		return s.Elem()
	}
	return nil
}

func isRecord(t types.Type) bool {
	_, isStruct := t.Underlying().(*types.Struct)
	return isStruct && scalarForm(t) == nil
}

// valueForm returns the form of a value that is stored as one word: plain text
// if it has that, or else JSON. name starts the path in an error.
func (l *operationLine) valueForm(pos token.Pos, name string, t types.Type) *WireForm {
	if form := scalarForm(t); form != nil {
		return form
	}
	if elem := pointerElem(t); elem != nil && scalarForm(elem) != nil {
		return &WireForm{Kind: WirePointer, Type: t, Elem: scalarForm(elem)}
	}
	return l.jsonForm(pos, name, t)
}

func (l *operationLine) jsonForm(pos token.Pos, name string, t types.Type) *WireForm {
	pointer := types.NewPointer(t)
	l.storesJSON(pos, pointer, shape.CheckJSON(name, pointer))
	return &WireForm{Kind: WireJSON, Type: t}
}

// storedForm is valueForm for reading, where a missing value is nil if t has that.
func (l *operationLine) storedForm(t types.Type) *WireForm {
	form := l.valueForm(l.Pos, "", t)
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Map:
		if form.Kind == WireJSON {
			return &WireForm{Kind: WireOrZero, Type: t, Elem: form}
		}
	}
	return form
}

// memberForm returns the form of a value that names something, which must be plain text.
func (l *operationLine) memberForm(pos token.Pos, text string, t types.Type) *WireForm {
	form := scalarForm(t)
	switch {
	case form == nil:
		l.ErrorAt(pos, "%s has type %s, which is not plain text; write a string, a number or a value with MarshalText", text, l.Package.TypeString(t))
		return &WireForm{Kind: WireString, Type: t}
	case form.Kind == WireTime:
		form.Kind = WireUTC
	}
	return form
}

// keyPartForm is memberForm for an argument in a key. That is never read back, so it can be a type parameter.
func (l *operationLine) keyPartForm(e *Expr) *WireForm {
	if _, ok := types.Unalias(e.Type).(*types.TypeParam); !ok {
		return l.memberForm(e.Pos, e.Text, e.Type)
	}
	terms := []*types.Term{types.NewTerm(true, types.Typ[types.String])}
	for kind := types.Int; kind <= types.Uint64; kind++ {
		terms = append(terms, types.NewTerm(true, types.Typ[kind]))
	}
	if !types.Implements(e.Type, types.NewInterfaceType(nil, []types.Type{types.NewUnion(terms)}).Complete()) {
		l.ErrorAt(e.Pos, "%s has type %s, which may not be plain text; constrain it to strings and integers, such as ~string | ~int64", e.Text, l.Package.TypeString(e.Type))
	}
	return &WireForm{Kind: WirePlain, Type: e.Type}
}

// member reads an option's expression as plain text.
func (l *operationLine) member(option string) *WireArg {
	e := l.expr(option)
	if e == nil {
		return nil
	}
	return &WireArg{e, l.memberForm(e.Pos, e.Text, e.Type)}
}

// hashForm returns the form of a struct whose fields are those of a hash.
func (l *operationLine) hashForm(pos token.Pos, t types.Type) *WireForm {
	form := &WireForm{Kind: WireHash, Type: t}
	l.addHashFields(pos, form, t, nil)
	if len(form.Fields) == 0 && !l.Failed() {
		l.ErrorAt(pos, "%s has no field to keep in a hash; add an exported one", l.Package.TypeString(t))
	}
	return form
}

func (l *operationLine) addHashFields(pos token.Pos, hash *WireForm, t types.Type, outer []string) {
	st := t.Underlying().(*types.Struct)
	for i := range st.NumFields() {
		f := st.Field(i)
		path := append(slices.Clip(outer), f.Name())
		label := l.Package.TypeString(hash.Type) + "." + strings.Join(path, ".")
		name, tagged := hashFieldName(f.Name(), reflect.StructTag(st.Tag(i)))
		switch {
		case name == "-" || f.Name() == "_":
		case !f.Exported() && f.Pkg() != l.Package.Types:
			l.ErrorAt(pos, "%s is unexported, so a hash would drop it; use a type whose fields this package can reach", label)
		case f.Embedded() && !tagged && isRecord(f.Type()):
			l.addHashFields(pos, hash, f.Type(), path)
		case slices.ContainsFunc(hash.Fields, func(other WireField) bool { return other.Name == name }):
			l.ErrorAt(pos, "%s is a second field named %q in the hash; give it a redis tag of its own", label, name)
		default:
			hash.Fields = append(hash.Fields, WireField{name, path, l.valueForm(pos, label, f.Type())})
		}
	}
}

// hashFieldName returns the name in a redis tag, or else in a json tag, or else
// the Go name in snake case. Only a redis tag leaves a field out.
func hashFieldName(goName string, tag reflect.StructTag) (name string, tagged bool) {
	if name, _, _ = strings.Cut(tag.Get("redis"), ","); name != "" {
		return name, true
	}
	if name, _, _ = strings.Cut(tag.Get("json"), ","); name != "" && name != "-" {
		return name, true
	}
	return snakeCase(goName), false
}

// endsInFlag reports whether a method's values are (T, bool).
func endsInFlag(values []*Var) bool {
	return len(values) == 2 && types.Identical(values[1].Type, types.Typ[types.Bool])
}
