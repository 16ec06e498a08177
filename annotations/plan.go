package annotations

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A Package is the checked plan of one Go package.
type Package struct {
	Fset  *token.FileSet
	Types *types.Package

	// Interfaces and Structs are the types with directives, in source order.
	Interfaces []*Interface
	Structs    []*Struct

	source      Source
	declared    map[string]bool // package-level names of the output
	diagnostics []Diagnostic
}

// A Decl is what an annotated interface and an annotated struct have in common.
type Decl struct {
	Package    *Package
	Name       string
	Pos        token.Pos
	Type       types.Type           // instantiated with its own type parameters, if generic
	TypeParams *types.TypeParamList // nil unless generic
	Directives []*Directive         // those on the type itself
	Constraint string               // the build constraint of its file, or ""

	// JSONTypes are the types that its lines store as JSON.
	JSONTypes []types.Type

	// The generated names: RedisX, NewRedisX and RedisXConfig, unexported if X is.
	Wrapper, Constructor, Config string

	file    *ast.File
	members map[string]*Directive // extra methods of the wrapper, by who declared them
}

// An Interface is an interface with directives on itself or on its methods.
type Interface struct {
	Decl
	// Methods is the whole method set: the declared methods in source order,
	// then the embedded ones.
	Methods []*Method
	// NoInner says that the constructor takes no inner value. The Check of a
	// directive on the interface sets it, and its emitter supplies the calls.
	NoInner bool
	// Inherits says that a method has its lines from an embedded interface.
	// The two interfaces then share that method's name in Redis, and only the
	// config Name keeps their entries apart.
	Inherits bool

	byName map[string]*Method
}

// A Struct is a struct with directives.
type Struct struct {
	Decl
	Fields *types.Struct
}

// A Directive is one //redis: line.
type Directive struct {
	Def *Definition
	Pos token.Pos
	// Text is the line in its clean form, without "//redis:" and any remark.
	Text string
	// Words are the arguments that are neither options nor flags.
	Words []Value
	// Spec is what Def.Check returned. It is nil if the line has a mistake.
	Spec Spec

	Package   *Package
	Decl      *Decl
	Interface *Interface // nil on a struct
	Method    *Method    // nil on an interface or a struct
	Struct    *Struct    // nil on an interface or a method
	// Methods are those that the line applies to. For a line on an interface
	// these are all with an error result, except Close and those whose own
	// line replaces it.
	Methods []*Method
	// Ordinal counts the lines of one name in one place, from 1.
	Ordinal int

	line *lineState
}

// lineState is shared by the views of one directive that [Directive.In] returns.
type lineState struct {
	file     *ast.File
	settings map[string]setting
	read     map[string]bool
	failed   bool
}

// In returns a view of a directive on an interface whose expressions are
// checked in the scope of m.
func (d *Directive) In(m *Method) *Directive {
	view := *d
	view.Method = m
	return &view
}

// standsOnInterface also holds for a view that [Directive.In] returned.
func (d *Directive) standsOnInterface() bool {
	return slices.ContainsFunc(d.Interface.Directives, func(other *Directive) bool { return other.line == d.line })
}

// Method returns the method with the given name, or nil.
func (i *Interface) Method(name string) *Method { return i.byName[name] }

// AllDirectives returns the lines on the interface, then those on its methods.
func (i *Interface) AllDirectives() []*Directive {
	all := append([]*Directive(nil), i.Directives...)
	for _, m := range i.Methods {
		all = append(all, m.Directives...)
	}
	return all
}

// AllDirectives returns every line of the package, the structs' first.
func (p *Package) AllDirectives() []*Directive {
	var all []*Directive
	for _, s := range p.Structs {
		all = append(all, s.Directives...)
	}
	for _, i := range p.Interfaces {
		all = append(all, i.AllDirectives()...)
	}
	return all
}

// Interface returns the annotated interface with the given name, or nil.
func (p *Package) Interface(name string) *Interface {
	for _, i := range p.Interfaces {
		if i.Name == name {
			return i
		}
	}
	return nil
}

// Struct returns the annotated struct with the given name, or nil.
func (p *Package) Struct(name string) *Struct {
	for _, s := range p.Structs {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// TypeString spells t for a message, as the package's own source would.
func (p *Package) TypeString(t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other.Path() == p.Types.Path() {
			return ""
		}
		return other.Name()
	})
}

// Specs returns the specs of type S among lines.
func Specs[S Spec](lines []*Directive) []S {
	var specs []S
	for _, d := range lines {
		if spec, ok := d.Spec.(S); ok {
			specs = append(specs, spec)
		}
	}
	return specs
}

// Find returns the first spec of type S among lines, or the zero S. A Check
// sees only lines checked before its own; a CheckPackage sees all.
func Find[S Spec](lines []*Directive) S {
	var none S
	for _, d := range lines {
		if spec, ok := d.Spec.(S); ok {
			return spec
		}
	}
	return none
}

// Named returns the first of lines with the given directive name, or nil. It
// also finds lines that are not checked yet, or have a mistake.
func Named(lines []*Directive, name string) *Directive {
	for _, d := range lines {
		if d.Def.Name == name {
			return d
		}
	}
	return nil
}
