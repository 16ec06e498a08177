package templates

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// resolveNames replaces the marks of packages with names that nothing hides,
// and returns the import declaration.
func (f *file) resolveNames(syntax *ast.File, marks map[string]string) string {
	uses := map[string][]*ast.Ident{}        // by import path
	nearby := map[string][]map[string]bool{} // the locals of the declarations that use it
	for _, decl := range syntax.Decls {
		locals, own, seen := localNames(decl), map[*ast.Ident]bool{}, map[string]bool{}
		for node := range ast.Preorder(decl) {
			selector, _ := node.(*ast.SelectorExpr)
			if selector == nil {
				continue
			}
			mark, _ := selector.X.(*ast.Ident)
			if mark == nil {
				continue
			}
			if path := marks[mark.Name]; path == f.plan.Types.Path() {
				own[mark] = true
				if locals[selector.Sel.Name] {
					renameLocal(decl, selector.Sel.Name, locals)
				}
			} else if path != "" {
				uses[path] = append(uses[path], mark)
				if !seen[path] {
					nearby[path], seen[path] = append(nearby[path], locals), true
				}
			}
		}
		dropMarks(decl, own)
	}

	names, taken := map[string]string{}, f.names.child()
	realNames := packageNames(f.plan.Types)
	for _, path := range slices.SortedFunc(maps.Keys(uses), compareImports) {
		free := newScope(func(name string) bool {
			return taken.has(name) || slices.ContainsFunc(nearby[path], func(locals map[string]bool) bool { return locals[name] })
		})
		names[path] = taken.name(importName(path, realNames[path], free))
		for _, mark := range uses[path] {
			mark.Name = names[path]
		}
	}
	return importDecl(names, realNames)
}

// localNames returns the names that a declaration declares inside itself.
func localNames(decl ast.Decl) map[string]bool {
	locals := map[string]bool{}
	add := func(exprs ...ast.Expr) {
		for _, e := range exprs {
			if id, ok := e.(*ast.Ident); ok {
				locals[id.Name] = true
			}
		}
	}
	addFields := func(lists ...*ast.FieldList) {
		for _, list := range lists {
			for i := 0; list != nil && i < len(list.List); i++ {
				for _, id := range list.List[i].Names {
					add(id)
				}
			}
		}
	}
	for node := range ast.Preorder(decl) {
		switch n := node.(type) {
		case *ast.FuncDecl:
			addFields(n.Recv)
		case *ast.FuncType:
			addFields(n.TypeParams, n.Params, n.Results)
		case *ast.TypeSpec:
			addFields(n.TypeParams)
		case *ast.ValueSpec:
			for _, id := range n.Names {
				add(id)
			}
		case *ast.RangeStmt:
			add(n.Key, n.Value)
		case *ast.AssignStmt:
			if n.Tok == token.DEFINE {
				add(n.Lhs...)
			}
		}
	}
	return locals
}

// renameLocal frees a name for the package-level declaration that has it.
func renameLocal(decl ast.Decl, name string, locals map[string]bool) {
	fresh := newScope(func(name string) bool { return locals[name] }).name(name + "_")
	delete(locals, name)
	locals[fresh] = true
	structFields := map[ast.Node]bool{}
	astutil.Apply(decl, func(c *astutil.Cursor) bool {
		if t, ok := c.Node().(*ast.StructType); ok {
			for _, field := range t.Fields.List {
				structFields[field] = true
			}
		}
		id, _ := c.Node().(*ast.Ident)
		_, isPair := c.Parent().(*ast.KeyValueExpr)
		isMember := c.Name() == "Sel" || c.Name() == "Name" || c.Name() == "Key" && isPair || structFields[c.Parent()]
		if id != nil && id.Name == name && !isMember {
			id.Name = fresh
		}
		return true
	}, nil)
}

// dropMarks turns mark.Name into Name for the marks of the file's own package.
func dropMarks(decl ast.Decl, marks map[*ast.Ident]bool) {
	if len(marks) == 0 {
		return
	}
	astutil.Apply(decl, func(c *astutil.Cursor) bool {
		if selector, ok := c.Node().(*ast.SelectorExpr); ok {
			if mark, ok := selector.X.(*ast.Ident); ok && marks[mark] {
				c.Replace(selector.Sel)
				return false
			}
		}
		return true
	}, nil)
}

// packageNames returns the declared names of the packages that pkg depends on.
func packageNames(pkg *types.Package) map[string]string {
	names := map[string]string{}
	for queue := slices.Clone(pkg.Imports()); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; names[next.Path()] == "" {
			names[next.Path()], queue = next.Name(), append(queue, next.Imports()...)
		}
	}
	return names
}

var (
	majorVersion = regexp.MustCompile(`[./]v\d+$`)
	notInName    = regexp.MustCompile(`^[^a-z]+|[^a-z0-9]`)
)

// importName returns the package's own name if it is free, and otherwise one
// that says where the package is from.
func importName(importPath, name string, free *scope) string {
	clean := func(element string) string { return notInName.ReplaceAllString(strings.ToLower(element), "") }
	dir, last := path.Split(majorVersion.ReplaceAllString(importPath, ""))
	if name == "" {
		name = clean(last)
	}
	prefix := clean(path.Base(dir))
	if strings.HasPrefix(importPath, runtimePath) {
		prefix = "rk"
	} else if dir == "" {
		prefix = "std"
	}
	if name == "" || free.has(name) {
		name = prefix + name
	}
	if !token.IsIdentifier(name) || name == "init" {
		name = "pkg" + name
	}
	return free.name(name)
}

func isStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

func compareImports(a, b string) int {
	switch {
	case isStandard(a) == isStandard(b):
		return strings.Compare(a, b)
	case isStandard(a):
		return -1
	}
	return 1
}

func importDecl(names, realNames map[string]string) string {
	var b strings.Builder
	b.WriteString("import (\n")
	paths := slices.SortedFunc(maps.Keys(names), compareImports)
	for i, importPath := range paths {
		if i > 0 && isStandard(paths[i-1]) != isStandard(importPath) {
			b.WriteString("\n")
		}
		name, alias := names[importPath], names[importPath]+" "
		if name == path.Base(importPath) && name == cmp.Or(realNames[importPath], name) {
			alias = ""
		}
		fmt.Fprintf(&b, "\t%s%q\n", alias, importPath)
	}
	b.WriteString(")\n")
	return b.String()
}
