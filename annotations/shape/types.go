package shape

import (
	"go/types"
	"strings"
)

// Nameable reports whether code in pkg can spell t.
func Nameable(t types.Type, pkg *types.Package) bool {
	ok := true
	Mentions(t, func(t types.Type, obj types.Object) {
		if _, isParam := t.(*types.TypeParam); !isParam && obj.Pkg() != nil && obj.Pkg() != pkg {
			ok = ok && obj.Exported() && (t == nil || importable(obj.Pkg(), pkg))
		}
	})
	return ok
}

// Mentions calls visit for each name in the spelling of t: with the type for a
// defined type, alias or type parameter, and with nil for a field or method.
func Mentions(t types.Type, visit func(types.Type, types.Object)) {
	switch t := t.(type) {
	case interface {
		types.Type
		Obj() *types.TypeName
	}:
		visit(t, t.Obj())
		if generic, ok := t.(interface{ TypeArgs() *types.TypeList }); ok {
			for arg := range generic.TypeArgs().Types() {
				Mentions(arg, visit)
			}
		}
	case *types.Map:
		Mentions(t.Key(), visit)
		Mentions(t.Elem(), visit)
	case interface{ Elem() types.Type }:
		Mentions(t.Elem(), visit)
	case *types.Struct:
		for f := range t.Fields() {
			visit(nil, f)
			Mentions(f.Type(), visit)
		}
	case *types.Interface:
		for m := range t.ExplicitMethods() {
			visit(nil, m)
			Mentions(m.Type(), visit)
		}
		for embedded := range t.EmbeddedTypes() {
			Mentions(embedded, visit)
		}
	case *types.Union:
		for term := range t.Terms() {
			Mentions(term.Type(), visit)
		}
	case *types.Signature:
		Mentions(t.Params(), visit)
		Mentions(t.Results(), visit)
	case *types.Tuple:
		for v := range t.Variables() {
			Mentions(v.Type(), visit)
		}
	}
}

// importable applies Go's rule for internal packages.
func importable(imported, from *types.Package) bool {
	path := "/" + imported.Path() + "/"
	i := strings.LastIndex(path, "/internal/")
	return i < 0 || i > 0 && strings.HasPrefix("/"+from.Path()+"/", path[:i+1])
}

func typeName(t types.Type, pkg *types.Package) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		return other.Name()
	})
}

// rootName starts a path: the name of the defined type that t is or contains.
func rootName(t types.Type) string {
	switch t := t.(type) {
	case interface{ Obj() *types.TypeName }:
		return t.Obj().Name()
	case *types.Pointer:
		return rootName(t.Elem())
	}
	return "result"
}

func isByte(t types.Type) bool { return types.Identical(t, types.Typ[types.Byte]) }

func isByteArray(t types.Type) bool {
	array, ok := t.Underlying().(*types.Array)
	return ok && isByte(array.Elem())
}

// isTime reports whether t is time.Time or defined from it.
func isTime(t types.Type) bool {
	st, ok := t.Underlying().(*types.Struct)
	return ok && st.NumFields() > 0 && st.Field(0).Name() == "wall" && st.Field(0).Pkg().Path() == "time"
}

// isEmpty reports whether t has only one value.
func isEmpty(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return t.Len() == 0 || isEmpty(t.Elem())
	case *types.Struct:
		for f := range t.Fields() {
			if !isEmpty(f.Type()) {
				return false
			}
		}
		return true
	}
	return false
}
