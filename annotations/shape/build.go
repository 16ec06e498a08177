package shape

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/rediskitgen/rediskit/internal/keytext"
)

// Value returns the tree by which code in pkg encodes, decodes and copies a t.
// The error is an *Error.
func Value(t types.Type, pkg *types.Package) (*Shape, error) {
	b := builder{pkg: pkg}
	return b.build(t, rootName(t))
}

// Key returns the tree by which code in pkg writes a t into a key. name, that
// of the parameter or expression, starts the path in the error, an *Error.
func Key(name string, t types.Type, pkg *types.Package) (*Shape, error) {
	b := builder{pkg: pkg, forKey: true}
	return b.build(t, name)
}

// A builder makes the tree of one type.
type builder struct {
	pkg    *types.Package
	forKey bool
	nodes  typeutil.Map // of defined types, to their *Shape
	order  []types.Type // the keys of nodes, oldest first
	open   []*Shape     // the defined types being built
}

func (b *builder) build(t types.Type, path string) (*Shape, error) {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok {
		s := &Shape{Type: t}
		return s, b.fill(s, path)
	}
	if s, ok := b.nodes.At(named).(*Shape); ok {
		return s, b.revisit(s, path)
	}
	s := &Shape{Type: t, Named: Nameable(t, b.pkg), Secret: b.forKey && keytext.IsSecretName(named.Obj().Name())}
	if !s.Named && Nameable(named, b.pkg) {
		s.Type, s.Named = named, true
	}
	b.nodes.Set(named, s)
	b.order = append(b.order, named)
	b.open = append(b.open, s)
	defer func() { b.open = b.open[:len(b.open)-1] }()
	return s, b.fillNamed(s, named, path)
}

func (b *builder) revisit(s *Shape, path string) error {
	for _, open := range b.open {
		if open != s {
			continue
		}
		s.Recursive = true
		if !s.Named && !b.forKey {
			return refuse(path, "has the recursive type %s, which this package cannot name", b.name(s.Type))
		}
	}
	return nil
}

func (b *builder) fillNamed(s *Shape, named *types.Named, path string) error {
	format, marshals := formatOf(named, b.forKey)
	switch {
	case isTime(named):
		s.Kind = Time
		return nil
	case isMessage(named) && b.forKey:
		s.Kind = Dynamic
		return nil
	case isMessage(named), b.forKey && marshals && format == Text && isByteArray(named): // a UUID reads best as text
		s.Kind, s.Format = Marshaled, format
		return nil
	}
	known := len(b.order)
	err := b.fill(s, path)
	if err != nil && marshals && (named.Obj().Pkg() != b.pkg || b.hiddenField(named) != nil) {
		// The nodes below are unfinished, and must not be found again.
		for _, t := range b.order[known:] {
			b.nodes.Delete(t)
		}
		*s = Shape{Kind: Marshaled, Format: format, Type: s.Type, Named: s.Named, Secret: s.Secret}
		return nil
	}
	if b.forKey && s.Recursive {
		*s = Shape{Kind: Dynamic, Type: s.Type, Named: s.Named, Secret: s.Secret}
	}
	return err
}

func (b *builder) fill(s *Shape, path string) (err error) {
	if _, ok := types.Unalias(s.Type).(*types.TypeParam); ok {
		s.Kind = b.unlessKey(Param)
		return nil
	}
	switch t := s.Type.Underlying().(type) {
	case *types.Basic:
		if t.Info()&(types.IsBoolean|types.IsNumeric|types.IsString) == 0 {
			return refuse(path, "has type %s", b.name(s.Type))
		}
		s.Kind = Basic
	case *types.Pointer:
		s.Kind = Pointer
		s.Elem, err = b.build(t.Elem(), path)
	case *types.Slice:
		err = b.fillList(s, Slice, Bytes, t.Elem(), path)
	case *types.Array:
		err = b.fillList(s, Array, ByteArray, t.Elem(), path)
	case *types.Map:
		err = b.fillMap(s, t, path)
	case *types.Struct:
		err = b.fillStruct(s, t, path)
	case *types.Interface:
		if !t.Empty() {
			return refuse(path, "is an interface (%s)", b.name(s.Type))
		}
		s.Kind = b.unlessKey(Any)
	case *types.Chan:
		return refuse(path, "is a channel")
	default:
		return refuse(path, "is a function")
	}
	return err
}

func (b *builder) unlessKey(kind Kind) Kind {
	if b.forKey {
		return Dynamic
	}
	return kind
}

func (b *builder) fillList(s *Shape, kind, ofBytes Kind, elem types.Type, path string) (err error) {
	if isByte(elem) {
		s.Kind = ofBytes
		return nil
	}
	s.Kind = kind
	s.Elem, err = b.build(elem, path+"[]")
	return err
}

func (b *builder) fillMap(s *Shape, t *types.Map, path string) (err error) {
	s.Kind = Map
	if s.Key, err = b.build(t.Key(), path+"[key]"); err != nil {
		return err
	}
	if !b.forKey && s.Key.Has(Pointer) {
		return refuse(path, "is a map whose keys hold pointers, which a copy could not look up")
	}
	s.Elem, err = b.build(t.Elem(), path+"[]")
	return err
}

func (b *builder) fillStruct(s *Shape, t *types.Struct, path string) error {
	s.Kind = Struct
	if f := b.hiddenField(s.Type); f != nil {
		return refuse(path, "has type %s, which hides the field %s and has no binary, text or JSON marshalling of its own",
			b.name(s.Type), f.Name())
	}
	for _, f := range b.stateFields(s.Type, t) {
		field, err := b.build(f.Type(), path+"."+f.Name())
		if err != nil {
			return err
		}
		s.Fields = append(s.Fields, Field{Name: f.Name(), Shape: field, Secret: keytext.IsSecretName(f.Name())})
		// Only a walk at run time sees the embedded struct, and keys it like any other.
		if b.forKey && !slices.Contains(slices.Collect(t.Fields()), f) {
			s.Kind = Dynamic
		}
	}
	return nil
}

// stateFields lists the fields of t that hold state. Another package's
// unexported embedded struct gives way to the fields that it promotes to outer.
func (b *builder) stateFields(outer types.Type, t *types.Struct) []*types.Var {
	var fields []*types.Var
	for f := range t.Fields() {
		inner, isStruct := f.Type().Underlying().(*types.Struct)
		switch {
		case f.Name() == "_" || isEmpty(f.Type()):
		case f.Embedded() && isStruct && !b.reaches(outer, f):
			fields = append(fields, b.stateFields(outer, inner)...)
		default:
			fields = append(fields, f)
		}
	}
	return fields
}

// hiddenField returns a field of t that holds state and that generated code cannot select.
func (b *builder) hiddenField(t types.Type) *types.Var {
	if st, ok := t.Underlying().(*types.Struct); ok {
		for _, f := range b.stateFields(t, st) {
			if !b.reaches(t, f) {
				return f
			}
		}
	}
	return nil
}

func (b *builder) reaches(outer types.Type, f *types.Var) bool {
	found, _, _ := types.LookupFieldOrMethod(outer, true, b.pkg, f.Name())
	return found == f
}

func (b *builder) name(t types.Type) string { return typeName(t, b.pkg) }
