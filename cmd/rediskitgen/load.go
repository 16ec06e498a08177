package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/packages"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/templates"
)

// The annotated packages are type-checked here, and only their imports by
// go/packages. Asking it for their types would have the go command compile each
// one with its old output, which is slow and about to be thrown away.

func (c *command) config(mode packages.LoadMode) *packages.Config {
	cfg := &packages.Config{Mode: mode, Dir: c.dir}
	if c.tags != "" {
		cfg.BuildFlags = []string{"-tags=" + c.tags}
	}
	return cfg
}

// list finds the packages that the patterns match.
func (c *command) list() ([]*unit, error) {
	pkgs, err := packages.Load(c.config(packages.NeedName|packages.NeedFiles|packages.NeedModule), c.patterns...)
	if err != nil {
		return nil, fmt.Errorf("rediskitgen: %w", err)
	}
	if len(pkgs) == 0 {
		return nil, errors.New("rediskitgen: no Go packages match; run it inside a module, with a pattern such as ./... or none")
	}
	fset := token.NewFileSet()
	var units []*unit
	for _, pkg := range pkgs {
		switch {
		case len(pkg.GoFiles)+len(pkg.IgnoredFiles) == 0 && len(pkg.Errors) > 0:
			return nil, fmt.Errorf("rediskitgen: %s", pkg.Errors[0].Msg)
		case pkg.PkgPath == "command-line-arguments":
			return nil, errors.New("rediskitgen: it works on whole packages; name the directory instead of its files")
		case pkg.Module == nil && len(pkg.Errors) == 0, pkg.Module != nil && !pkg.Module.Main:
			return nil, fmt.Errorf("rediskitgen: %s is outside the main module; embed its interface in one of your own and annotate that", pkg.PkgPath)
		}
		units = append(units, &unit{Package: pkg, command: c, fset: fset})
	}
	slices.SortFunc(units, func(a, b *unit) int { return cmp.Compare(a.PkgPath, b.PkgPath) })
	return units, nil
}

// An importer holds the packages that the annotated ones import, by path.
type importer map[string]*packages.Package

func (i importer) Import(path string) (*types.Package, error) {
	switch pkg := i[path]; {
	case path == "unsafe":
		return types.Unsafe, nil
	case pkg != nil && pkg.Name != "":
		return pkg.Types, nil
	case pkg != nil && len(pkg.Errors) > 0:
		return nil, errors.New(strings.Join(strings.Fields(pkg.Errors[0].Msg), " "))
	}
	return nil, errors.New("no such package")
}

// loadImports loads what all the annotated packages import, at once.
func (c *command) loadImports(units []*unit) (importer, error) {
	imports := importer{}
	for _, u := range units {
		for _, file := range u.files {
			for _, spec := range file.Imports {
				if path, _ := strconv.Unquote(spec.Path.Value); u.annotated && module.CheckImportPath(path) == nil && path != "C" {
					imports[path] = nil
				}
			}
		}
	}
	if len(imports) == 0 {
		return imports, nil
	}
	cfg := c.config(packages.NeedName | packages.NeedTypes)
	cfg.Fset, cfg.ParseFile = units[0].fset, parseWithoutOutput
	pkgs, err := packages.Load(cfg, slices.Sorted(maps.Keys(imports))...)
	if err != nil {
		return nil, fmt.Errorf("rediskitgen: %w", err)
	}
	for _, pkg := range pkgs {
		imports[pkg.PkgPath] = pkg
	}
	return imports, nil
}

// parseWithoutOutput reads an imported package that does not compile, as when
// its own output is out of date.
func parseWithoutOutput(fset *token.FileSet, path string, content []byte) (*ast.File, error) {
	if templates.IsOutput(path, content) {
		return nil, nil // go/packages leaves out a nil file
	}
	return parser.ParseFile(fset, path, content, parser.SkipObjectResolution)
}

// typeCheck checks the package's declarations. It has errors whenever the
// package uses its own output.
func (u *unit) typeCheck(imports importer) (annotations.Source, []types.Error) {
	var typeErrors []types.Error
	cfg := types.Config{Importer: imports, IgnoreFuncBodies: true, FakeImportC: true, Error: func(err error) {
		if e, ok := errors.AsType[types.Error](err); ok {
			typeErrors = append(typeErrors, e)
		}
	}}
	info := &types.Info{
		Defs:      map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{},
		Types:     map[ast.Expr]types.TypeAndValue{},
		Scopes:    map[ast.Node]*types.Scope{},
	}
	pkg, _ := cfg.Check(u.PkgPath, u.fset, u.files, info)
	return annotations.Source{Fset: u.fset, Files: u.files, Types: pkg, Info: info, OtherNames: u.otherNames}, typeErrors
}
