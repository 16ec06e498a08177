package annotations

import (
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/rediskitgen/rediskit/internal/keytext"
)

// maxSecretErrors keeps a densely linked type from being walked along every path.
const maxSecretErrors = 20

// A FieldPath leads from a struct to a field below it, with embedded fields spelled out.
type FieldPath []*types.Var

// String returns the path as in "Profile.Password".
func (p FieldPath) String() string {
	var names []string
	for _, f := range p {
		names = append(names, f.Name())
	}
	return strings.Join(names, ".")
}

func (p FieldPath) last() *types.Var { return p[len(p)-1] }

// within reports whether p is one of the paths, or lies below one.
func (p FieldPath) within(paths []FieldPath) bool {
	return slices.ContainsFunc(paths, func(other FieldPath) bool { return len(other) <= len(p) && slices.Equal(other, p[:len(other)]) })
}

// direct reports whether the package can write the path as a chain of selectors.
func (p FieldPath) direct(pkg *Package) bool {
	for i, f := range p {
		if _, isStruct := pointee(f.Type()).Underlying().(*types.Struct); pkg.isHidden(f) || i < len(p)-1 && !isStruct {
			return false
		}
	}
	return true
}

// jsonPath spells the path for shape.CheckDurable, which marks elements with [].
func (p FieldPath) jsonPath() string {
	var names []string
	for _, f := range p[:len(p)-1] {
		_, marks := contents(f.Type())
		names = append(names, f.Name()+marks)
	}
	return strings.Join(append(names, p.last().Name()), ".")
}

// ignoredByJSON reports whether encoding/json passes over the last field of a path from root.
func (p FieldPath) ignoredByJSON(root types.Type) bool {
	if len(p) > 1 {
		root, _ = contents(p[len(p)-2].Type())
	}
	st := root.Underlying().(*types.Struct)
	return skippedByJSON(st, slices.Index(slices.Collect(st.Fields()), p.last()))
}

func skippedByJSON(st *types.Struct, i int) bool {
	return reflect.StructTag(st.Tag(i)).Get("json") == "-" || !st.Field(i).Exported() && !st.Field(i).Embedded()
}

// contents looks through pointers, slices, arrays and maps, with a [] for each but the pointers.
func contents(t types.Type) (inner types.Type, marks string) {
	for seen := map[types.Type]bool{}; !seen[t]; {
		seen[t] = true
		container, ok := t.Underlying().(interface{ Elem() types.Type })
		if !ok {
			break
		}
		if _, isPointer := container.(*types.Pointer); !isPointer {
			marks += "[]"
		}
		t = container.Elem()
	}
	return t, marks
}

// fieldsOf returns the fields of t's contents, or nil.
func fieldsOf(t types.Type) *types.Struct {
	inner, _ := contents(t)
	st, _ := inner.Underlying().(*types.Struct)
	return st
}

// fieldPath resolves names joined by dots from the directive's struct, or returns nil.
func (d *Directive) fieldPath(v Value) FieldPath {
	var path FieldPath
	t := d.Decl.Type
	for name := range strings.SplitSeq(strings.ReplaceAll(v.Unquoted().Text, "[]", ""), ".") {
		t, _ = contents(t)
		found, indexes, _ := types.LookupFieldOrMethod(t, true, d.Package.Types, name)
		if _, isField := found.(*types.Var); !isField {
			d.unknownField(v, path, fieldsOf(t))
			return nil
		}
		for _, i := range indexes {
			path = append(path, fieldsOf(t).Field(i))
			t = path.last().Type()
		}
	}
	return path
}

func (d *Directive) unknownField(v Value, parent FieldPath, st *types.Struct) {
	var known []string
	for i := 0; st != nil && i < st.NumFields(); i++ {
		known = append(known, append(slices.Clip(parent), st.Field(i)).String())
	}
	d.Unknown(v, d.Decl.Name+" field", known)
}

// sessionFields checks which fields of a session are stored.
type sessionFields struct {
	d           *Directive
	omit, allow []FieldPath
	cleared     []FieldPath // the omitted fields that JSON would otherwise store
	errors      int
}

func readSessionFields(d *Directive) *sessionFields {
	f := &sessionFields{d: d}
	var unchecked []string
	for _, item := range d.List("omit") {
		if path := d.fieldPath(item); path != nil {
			f.addOmitted(item, path)
			unchecked = append(unchecked, path.jsonPath())
		}
	}
	for _, item := range d.List("allow") {
		if path := d.fieldPath(item); path.within(f.omit) {
			d.ErrorAt(item.Pos, "%s is both omitted and allowed; keep one", item.Text)
		} else if path != nil {
			f.allow = append(f.allow, path)
		}
	}
	f.findSecrets(d.Struct.Fields, nil, nil)
	if !d.Failed() {
		d.Durable(d.Pos, d.Decl.Name, types.NewPointer(d.Decl.Type), unchecked...)
	}
	return f
}

func (f *sessionFields) addOmitted(item Value, path FieldPath) {
	f.omit = append(f.omit, path)
	switch {
	case path.ignoredByJSON(f.d.Decl.Type):
	case !path.direct(f.d.Package):
		f.d.ErrorAt(item.Pos, `%s cannot be cleared in a copy, as it lies in a slice, a map or another package's hidden field; also tag it json:"-"`, item.Text)
	case failsToMarshal(path.last().Type(), map[types.Type]bool{}):
		f.d.ErrorAt(item.Pos, `JSON fails on %s even when it is empty; also tag it json:"-"`, item.Text)
	default:
		f.cleared = append(f.cleared, path)
	}
}

// failsToMarshal reports whether encoding/json refuses even the zero value of t.
func failsToMarshal(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch u := t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return true
	case *types.Array:
		return failsToMarshal(u.Elem(), seen)
	case *types.Map:
		return !IsBasic(u.Key(), types.IsString|types.IsInteger) && types.NewMethodSet(u.Key()).Lookup(nil, "MarshalText") == nil
	case *types.Struct:
		for i := range u.NumFields() {
			if !skippedByJSON(u, i) && failsToMarshal(u.Field(i).Type(), seen) {
				return true
			}
		}
	}
	return IsBasic(t, types.IsComplex)
}

// findSecrets reports the stored fields below st that look like secrets. outer holds the structs on the way.
func (f *sessionFields) findSecrets(st *types.Struct, parent FieldPath, outer []*types.Struct) {
	outer = append(slices.Clip(outer), st)
	for i := 0; i < st.NumFields() && f.errors < maxSecretErrors; i++ {
		path := append(slices.Clip(parent), st.Field(i))
		switch inner := fieldsOf(path.last().Type()); {
		case skippedByJSON(st, i) || path.within(f.omit) || path.within(f.allow):
		case looksSecret(st, i):
			f.report(path, "%[1]s is named like a secret, and sessions are stored as plain JSON; add omit=%[1]s to leave it out, or allow=%[1]s to store it")
		case !slices.ContainsFunc(storedStructs(path.last().Type(), nil), holdsSecret):
		case slices.Contains(outer, inner):
			f.report(path, "%[1]s nests a field named like a secret to any depth; add omit=%[1]s to leave it out, or allow=%[1]s to store it")
		default:
			f.findSecrets(inner, path, outer)
		}
	}
}

func (f *sessionFields) report(path FieldPath, format string) {
	f.errors++
	f.d.ErrorAt(path[0].Pos(), format, path)
}

// structs returns the struct types that a stored value of type t can hold.
func (f *sessionFields) structs(t types.Type) []types.Type {
	return storedStructs(t, func(field *types.Var) bool {
		return slices.ContainsFunc(f.omit, func(path FieldPath) bool { return len(path) == 1 && path[0] == field })
	})
}

func storedStructs(root types.Type, skip func(*types.Var) bool) (found []types.Type) {
	var seen typeutil.Map
	for queue := []types.Type{root}; len(queue) > 0; queue = queue[1:] {
		t, _ := contents(queue[0])
		st, isStruct := t.Underlying().(*types.Struct)
		if !isStruct || seen.Set(t, true) != nil {
			continue
		}
		found = append(found, t)
		for i := range st.NumFields() {
			if !skippedByJSON(st, i) && (skip == nil || !skip(st.Field(i))) {
				queue = append(queue, st.Field(i).Type())
			}
		}
	}
	return found
}

func holdsSecret(t types.Type) bool {
	st := t.Underlying().(*types.Struct)
	for i := range st.NumFields() {
		if !skippedByJSON(st, i) && looksSecret(st, i) {
			return true
		}
	}
	return false
}

// looksSecret judges a field by its name, its JSON name and its type's name.
func looksSecret(st *types.Struct, i int) bool {
	t, _ := contents(st.Field(i).Type())
	named, isNamed := types.Unalias(t).(*types.Named)
	return keytext.IsSecretName(st.Field(i).Name()) || keytext.IsSecretName(reflect.StructTag(st.Tag(i)).Get("json")) ||
		isNamed && keytext.IsSecretName(named.Obj().Name())
}
