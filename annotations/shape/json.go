package shape

import (
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// CheckDurable returns an *Error if encoding/json would carry only part of a t.
// name starts the path in the error; if empty, the type's name does. omit lists
// fields to leave unchecked, by their path below t ("Profile.Password").
//
// A caller that marshals through a pointer should pass the pointer type: only
// then does encoding/json use methods with pointer receivers.
func CheckDurable(name string, t types.Type, omit ...string) error {
	return new(jsonChecker).root(name, t, omit)
}

// CheckJSON is [CheckDurable] for values that may have begun as JSON, such as a
// column or a script's reply. It lets map[string]any and []any pass.
func CheckJSON(name string, t types.Type) error {
	return (&jsonChecker{untyped: true}).root(name, t, nil)
}

func (c *jsonChecker) root(name string, t types.Type, omit []string) error {
	if name == "" {
		name = rootName(t)
	}
	for _, field := range omit {
		c.omit = append(c.omit, name+"."+field)
	}
	return c.check(t, name, false)
}

type jsonChecker struct {
	untyped bool // an element may be an any
	omit    []string
	seen    [2]typeutil.Map // by whether the value is addressable
}

func (c *jsonChecker) check(t types.Type, path string, addressable bool) error {
	if _, isParam := types.Unalias(t).(*types.TypeParam); isParam || c.visited(t, path, addressable) {
		return nil
	}
	if _, isPointer := t.Underlying().(*types.Pointer); !isPointer && !types.IsInterface(t) {
		if marshals, err := checkMarshalling(t, path, addressable); marshals {
			return err
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat|types.IsString) != 0 {
			return nil
		}
	case *types.Pointer:
		return c.check(u.Elem(), path, true)
	case *types.Slice:
		return c.element(u.Elem(), path, true)
	case *types.Array:
		return c.element(u.Elem(), path, addressable)
	case *types.Map:
		if !isJSONKey(u.Key()) {
			return refuse(path, "has keys of type %s, which JSON cannot carry", spelling(u.Key()))
		}
		return c.element(u.Elem(), path, false)
	case *types.Struct:
		return c.fields(t, path, addressable, map[string]string{}, nil)
	case *types.Interface:
		return refuse(path, "is an interface (%s), whose concrete type JSON forgets", spelling(t))
	}
	return refuse(path, "has type %s, which JSON cannot carry", spelling(t))
}

// visited reports whether t was checked before. A check that omitted fields
// does not stand for another.
func (c *jsonChecker) visited(t types.Type, path string, addressable bool) bool {
	if slices.ContainsFunc(c.omit, func(field string) bool { return strings.HasPrefix(field, path+".") }) {
		if _, isStruct := t.Underlying().(*types.Struct); isStruct {
			return false
		}
	}
	if addressable {
		return c.seen[1].Set(t, true) != nil
	}
	return c.seen[0].Set(t, true) != nil
}

func (c *jsonChecker) element(t types.Type, path string, addressable bool) error {
	_, isParam := types.Unalias(t).(*types.TypeParam)
	switch iface, _ := t.Underlying().(*types.Interface); {
	case iface == nil || isParam || !iface.Empty():
		return c.check(t, path+"[]", addressable)
	case c.untyped:
		return nil
	}
	return refuse(path+"[]", "is an any and not a json.RawMessage, so JSON would bring an int64 back as a rounded float64")
}

// checkMarshalling reports whether t marshals itself, and if so what that loses.
func checkMarshalling(t types.Type, path string, addressable bool) (bool, error) {
	for _, format := range []Format{JSON, Text} {
		marshal, _ := methodsOf(t, format)
		if !marshal.exists {
			continue
		}
		_, fromJSON := methodsOf(t, JSON)
		_, fromText := methodsOf(t, Text)
		names := marshalling[format]
		switch st, _ := t.Underlying().(*types.Struct); {
		case !fromJSON.exists && !fromText.exists:
			return true, refuse(path, "has %s but no %s, so JSON cannot bring it back", names[0], names[1])
		case !marshal.own && st != nil && st.NumFields() > 1:
			return true, refuse(path, "takes %s from an embedded field, so JSON drops its other fields", names[0])
		case marshal.onPointer && !addressable:
			return true, refuse(path, "is not a pointer, so JSON would not call its %s", names[0])
		}
		return true, nil
	}
	return false, nil
}

// fields checks a struct. names maps each JSON name taken to the path of its
// field; outer lists the structs that embed this one.
func (c *jsonChecker) fields(t types.Type, path string, addressable bool, names map[string]string, outer []types.Type) error {
	if slices.ContainsFunc(outer, func(o types.Type) bool { return types.Identical(o, t) }) {
		return refuse(path, "embeds itself, so JSON drops it")
	}
	st := t.Underlying().(*types.Struct)
	for i := range st.NumFields() {
		f, tag := st.Field(i), reflect.StructTag(st.Tag(i)).Get("json")
		at := path + "." + f.Name()
		if f.Name() == "_" || isEmpty(f.Type()) || slices.Contains(c.omit, at) || isMessage(t) && isBookkeeping(f) {
			continue
		}
		name, _, _ := strings.Cut(tag, ",")
		inner, isPointer := embeddedStruct(f)
		var err error
		switch {
		case tag == "-":
			err = refuse(at, `is tagged json:"-", so JSON drops it`)
		case !f.Exported() && (inner == nil || isPointer):
			err = refuse(at, "is unexported, so JSON drops it")
		case inner != nil && name == "":
			err = c.fields(inner, at, addressable || isPointer, names, append(outer, t))
		default:
			err = c.field(f, name, at, addressable, names)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *jsonChecker) field(f *types.Var, name, path string, addressable bool, names map[string]string) error {
	if name == "" {
		name = f.Name()
	}
	if other, taken := names[name]; taken {
		return refuse(path, "shares the JSON name %q with %s, so JSON drops at least one of them", name, other)
	}
	names[name] = path
	return c.check(f.Type(), path, addressable)
}

func embeddedStruct(f *types.Var) (inner types.Type, isPointer bool) {
	inner = f.Type()
	if p, ok := inner.Underlying().(*types.Pointer); ok {
		inner, isPointer = p.Elem(), true
	}
	if _, ok := inner.Underlying().(*types.Struct); !ok || !f.Embedded() {
		return nil, false
	}
	return inner, isPointer
}

// isBookkeeping reports whether f is one of the fields that protoc-gen-go adds to a message.
func isBookkeeping(f *types.Var) bool {
	return f.Name() == "state" || f.Name() == "sizeCache" || f.Name() == "unknownFields"
}

func isJSONKey(t types.Type) bool {
	if _, isParam := types.Unalias(t).(*types.TypeParam); isParam {
		return true
	}
	if basic, ok := t.Underlying().(*types.Basic); ok && basic.Info()&(types.IsString|types.IsInteger) != 0 {
		return true
	}
	marshal, unmarshal := methodsOf(t, Text)
	_, isPointer := t.Underlying().(*types.Pointer)
	return marshal.exists && !marshal.onPointer && unmarshal.exists && !isPointer
}
