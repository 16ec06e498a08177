package annotations

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A collector finds the declaration that each directive comment belongs to.
type collector struct {
	*Package
	loose   map[*ast.CommentGroup][]*line // the lines that nothing has taken yet
	methods map[token.Pos]methodLines     // by the position of the method's name
}

type methodLines struct {
	lines []*line
	owner *Interface
}

func (p *Package) collect() {
	c := &collector{Package: p, loose: map[*ast.CommentGroup][]*line{}, methods: map[token.Pos]methodLines{}}
	for _, file := range p.source.Files {
		c.collectFile(file)
	}
	for _, lines := range c.loose {
		for _, l := range lines {
			c.reportLoose(l)
		}
	}
	for _, iface := range p.Interfaces {
		c.bindMethods(iface)
	}
}

func (c *collector) collectFile(file *ast.File) {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			c.addComment(group, comment)
		}
	}
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok || decl.Tok != token.TYPE {
			continue
		}
		for _, spec := range decl.Specs {
			spec := spec.(*ast.TypeSpec)
			groups := []*ast.CommentGroup{spec.Doc, c.afterBrace(file, spec), spec.Comment}
			if len(decl.Specs) == 1 {
				groups = slices.Insert(groups, 0, decl.Doc)
			}
			c.collectType(file, spec, groups)
		}
	}
}

// FirstDirective returns the position of a file's first directive, or token.NoPos.
func FirstDirective(file *ast.File) token.Pos {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if l, _ := parseComment(comment); l != nil {
				return l.pos
			}
		}
	}
	return token.NoPos
}

func parseComment(comment *ast.Comment) (*line, *syntaxError) {
	text := comment.Text
	if strings.Contains(text, "\n") {
		return nil, nil // a block of prose, or code that is commented out
	}
	if strings.HasPrefix(text, "/*") {
		text = strings.TrimSuffix(text, "*/")
	}
	return parseLine(Value{text, comment.Slash})
}

func (c *collector) addComment(group *ast.CommentGroup, comment *ast.Comment) {
	switch l, err := parseComment(comment); {
	case err != nil:
		c.Errorf(err.pos, "%s", err.message)
	case l != nil:
		c.loose[group] = append(c.loose[group], l)
	}
}

// afterBrace returns the comment that trails a type's first line.
func (c *collector) afterBrace(file *ast.File, spec *ast.TypeSpec) *ast.CommentGroup {
	i, _ := slices.BinarySearchFunc(file.Comments, spec.Type.Pos(), func(g *ast.CommentGroup, pos token.Pos) int { return int(g.Pos() - pos) })
	if i == len(file.Comments) || file.Comments[i].Pos() > spec.End() {
		return nil
	}
	if c.Fset.Position(file.Comments[i].Pos()).Line != c.Fset.Position(spec.Type.Pos()).Line {
		return nil
	}
	return file.Comments[i]
}

func (c *collector) take(groups ...*ast.CommentGroup) []*line {
	var lines []*line
	for _, group := range groups {
		lines = append(lines, c.loose[group]...)
		delete(c.loose, group)
	}
	return lines
}

func (c *collector) collectType(file *ast.File, spec *ast.TypeSpec, groups []*ast.CommentGroup) {
	obj := c.source.Info.Defs[spec.Name]
	if obj == nil || spec.Name.Name == "_" {
		return
	}
	decl := newDecl(c.Package, file, obj)
	switch underlying := decl.Type.Underlying().(type) {
	case *types.Interface:
		iface := &Interface{Decl: decl}
		annotated := c.collectMethodLines(iface, spec)
		lines := c.take(groups...)
		if (annotated || len(lines) > 0) && iface.readMethods(spec, underlying) {
			iface.declareNames()
			iface.Directives = c.bind(lines, OnInterface, Directive{Decl: &iface.Decl, Interface: iface}, file)
			c.Interfaces = append(c.Interfaces, iface)
		}
	case *types.Struct:
		s := &Struct{Decl: decl, Fields: underlying}
		if s.Directives = c.bind(c.take(groups...), OnStruct, Directive{Decl: &s.Decl, Struct: s}, file); len(s.Directives) > 0 {
			s.declareNames()
			c.Structs = append(c.Structs, s)
		}
	}
}

func newDecl(p *Package, file *ast.File, obj types.Object) Decl {
	decl := Decl{Package: p, Name: obj.Name(), Pos: obj.Pos(), Type: obj.Type(), file: file, members: map[string]*Directive{}}
	decl.Constraint = BuildConstraint(p.Fset.Position(file.Package).Filename, file)
	if generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList }); ok && generic.TypeParams().Len() > 0 {
		decl.TypeParams = generic.TypeParams()
		var args []types.Type
		for param := range decl.TypeParams.TypeParams() {
			args = append(args, param)
		}
		decl.Type, _ = types.Instantiate(nil, obj.Type(), args, false) // fails only when validating
	}
	return decl
}

// collectMethodLines takes the lines on the methods that spec declares, and
// reports whether there are any.
func (c *collector) collectMethodLines(iface *Interface, spec *ast.TypeSpec) (found bool) {
	for _, field := range interfaceFields(spec) {
		lines := c.take(field.Doc, field.Comment)
		switch {
		case len(lines) == 0:
		case len(field.Names) == 0:
			c.Errorf(lines[0].pos, "a directive cannot stand on the embedded %s; declare the method again below it and annotate that, or annotate %s as a whole",
				types.ExprString(field.Type), iface.Name)
		default:
			c.methods[field.Names[0].Pos()], found = methodLines{lines, iface}, true
		}
	}
	return found
}

func interfaceFields(spec *ast.TypeSpec) []*ast.Field {
	if syntax, ok := ast.Unparen(spec.Type).(*ast.InterfaceType); ok {
		return syntax.Methods.List
	}
	return nil
}

// bindMethods gives each method its lines. A method embedded from another
// interface of the package keeps that one's lines and its name in Redis, so
// that a write through either wrapper evicts the reads of both.
func (c *collector) bindMethods(iface *Interface) {
	for _, m := range iface.Methods {
		found, ok := c.methods[m.Pos]
		if !ok {
			continue
		}
		m.origin = found.owner
		iface.Inherits = iface.Inherits || found.owner != iface
		m.Directives = c.bind(found.lines, OnMethod, Directive{Decl: &iface.Decl, Interface: iface, Method: m}, found.owner.file)
	}
}

func (c *collector) reportLoose(l *line) {
	def := registry[strings.ToLower(l.name.Text)]
	if def == nil {
		c.unknown(l.name, "directive", directiveNames())
		return
	}
	c.Errorf(l.pos, "%s stands on nothing that can take it; put it directly above %s, with no blank line between", def.Name, def.On)
}
