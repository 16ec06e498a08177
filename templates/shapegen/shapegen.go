// Package shapegen writes the code that encodes, decodes, copies and keys the
// types that package shape has taken apart.
//
// Each pass is a switch over shape kinds. A defined type gets one helper
// function for each pass, shared by the whole file; other types are handled in
// line. The bodies spell no type of the user's, so they also reach the fields
// whose types the package cannot name.
package shapegen

import (
	"go/types"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

const (
	codecPath = "github.com/rediskitgen/rediskit/runtime/codec"
	keyPath   = "github.com/rediskitgen/rediskit/runtime/key"
)

// A Scope spells types and hands out names in the file being written.
type Scope interface {
	// Type spells t.
	Type(t types.Type) *jen.Statement
	// Declare returns an unused package-level name that resembles name.
	Declare(name string) string
}

// An Emitter gathers the helper functions and guards of one file.
type Emitter struct {
	scope    Scope
	pkg      *types.Package
	helpers  map[string]*typeutil.Map // by pass, from type to function name
	guarded  typeutil.Map
	protobuf string // the name of the codec.Format of messages, once declared

	decls  []jen.Code
	guards *jen.Statement
}

// New returns the Emitter of a file of pkg.
func New(scope Scope, pkg *types.Package) *Emitter {
	return &Emitter{scope: scope, pkg: pkg, helpers: map[string]*typeutil.Map{}, guards: jen.Null()}
}

// Decls returns the declarations that the code returned so far relies on.
func (g *Emitter) Decls() []jen.Code {
	if g.guarded.Len() == 0 {
		return g.decls
	}
	return append(g.decls, jen.Comment("A compile error below means that a type has changed: run go generate.").Line().Add(g.guards))
}

func (g *Emitter) declare(decl *jen.Statement) { g.decls = append(g.decls, decl) }

// helper returns the name of the function that does a pass over t, and declares
// it on first use. The name is known before rest runs, so that it may recurse.
func (g *Emitter) helper(pass string, t types.Type, rest func() *jen.Statement) *jen.Statement {
	if g.helpers[pass] == nil {
		g.helpers[pass] = new(typeutil.Map)
	}
	params := typeParams(t)
	name, ok := g.helpers[pass].At(t).(string)
	if !ok {
		name = g.scope.Declare("redis" + pass + title(t))
		g.helpers[pass].Set(t, name)
		decl := jen.Func().Id(name).Add(g.declareParams(params))
		g.declare(decl)
		decl.Add(rest())
	}
	return jen.Id(name).Add(g.useParams(params))
}

func codec(name string) *jen.Statement { return jen.Qual(codecPath, name) }
func key(name string) *jen.Statement   { return jen.Qual(keyPath, name) }

// title names t for use inside an identifier.
func title(t types.Type) string {
	switch t := t.(type) {
	case *types.Basic:
		return upper(t.Name())
	case interface{ Obj() *types.TypeName }:
		words := []string{strings.TrimPrefix(upper(t.Obj().Name()), "Redis")}
		if named, ok := t.(*types.Named); ok {
			for arg := range named.TypeArgs().Types() {
				words = append(words, title(arg))
			}
		}
		return strings.Join(words, "")
	case *types.Pointer:
		return title(t.Elem()) + "Pointer"
	case *types.Map:
		return title(t.Elem()) + "Map"
	case interface{ Elem() types.Type }:
		return title(t.Elem()) + "List"
	}
	return "Value"
}

func upper(name string) string {
	runes := []rune(name)
	return strings.ToUpper(string(runes[0])) + string(runes[1:])
}

// A place is an addressable expression.
type place struct {
	expr     string
	indirect bool // the place is *expr
}

func (p place) String() string {
	if p.indirect {
		return "*" + p.expr
	}
	return p.expr
}

func (p place) value() *jen.Statement { return jen.Id(p.String()) }

func (p place) address() *jen.Statement {
	if p.indirect {
		return jen.Id(p.expr)
	}
	return jen.Id("&" + p.expr)
}

func (p place) pointee() place { return place{p.String(), true} }

func (p place) field(name string) place { return place{expr: operand(p.expr) + "." + name} }

func (p place) index(i string) place { return place{expr: operand(p.String()) + "[" + i + "]"} }

func operand(expr string) string {
	if strings.HasPrefix(expr, "*") {
		return "(" + expr + ")"
	}
	return expr
}

// A body is the function being written. It names the variables.
type body struct {
	*Emitter
	params []*types.TypeParam // in scope
	nested int                // loops round the current statement
}

// local returns a variable's name, kept clear of the type parameters.
func (b body) local(name string) string {
	for _, p := range b.params {
		if p.Obj().Name() == name {
			return b.local(name + "_")
		}
	}
	return name
}

func (b body) id(name string) *jen.Statement { return jen.Id(b.local(name)) }

// loopVar names a variable of the loop about to be opened.
func (b body) loopVar(name string) string {
	if b.nested > 0 {
		name += strconv.Itoa(b.nested + 1)
	}
	return b.local(name)
}

func (b body) inLoop() body {
	b.nested++
	return b
}

// hasHelper reports whether s is handled by a function of its own.
func hasHelper(s *shape.Shape) bool {
	switch s.Kind {
	case shape.Struct:
		return s.Named && len(s.Fields) > 0
	case shape.Pointer, shape.Slice, shape.Array, shape.Map:
		return s.Named && s.MinSize() > 0
	default:
		return false
	}
}

type statements = []jen.Code

func one(code jen.Code) statements { return statements{code} }
