package templates

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/templates/shapegen"
)

// outputVersion is the version of the calls that generated code makes. See
// rediskit.MinOutput for when to raise it.
const outputVersion = 1

// A file is one generated file.
type file struct {
	*generator
	constraint string
	wrappers   []*wrapper
	shapes     *shapegen.Emitter // codecs and key parts
	decls      []jen.Code
	helpers    []jen.Code
	shared     map[any]any
}

// globalName returns a free package-level name for a helper. Files under
// different constraints may be generated in different runs and then built
// together, so theirs carry the constraint.
func (f *file) globalName(want string) string {
	if f.constraint != "" {
		want += "_" + constraintName(f.constraint)
	}
	return f.names.name(want)
}

// helper adds a declaration to the end of the file. Its name comes from globalName.
func (f *file) helper(decl jen.Code) { f.helpers = append(f.helpers, decl) }

// once returns what build returned the first time that the file saw key. It
// lets lines share a helper, or any other state.
func once[T any](f *file, key any, build func() T) T {
	if _, ok := f.shared[key]; !ok {
		f.shared[key] = build()
	}
	return f.shared[key].(T)
}

func (f *file) render() ([]byte, error) {
	fset := token.NewFileSet()
	syntax, marks, err := f.parse(fset)
	if err != nil {
		return nil, err
	}
	imports := f.resolveNames(syntax, marks)

	var body, out bytes.Buffer
	if err := format.Node(&body, fset, syntax); err != nil {
		return nil, err
	}
	clause, decls, _ := bytes.Cut(body.Bytes(), []byte("\n"))
	fmt.Fprintf(&out, "%s\n\n", Header)
	if f.constraint != "" {
		fmt.Fprintf(&out, "//go:build %s\n\n", f.constraint)
	}
	fmt.Fprintf(&out, "%s\n\n%s%s", clause, imports, decls)
	return out.Bytes(), nil
}

// parse renders the declarations with a mark in place of every package's name,
// the file's own included, and returns the import path of each mark.
func (f *file) parse(fset *token.FileSet) (*ast.File, map[string]string, error) {
	// Jennifer marks no standard package unless it has an alias, and gives two
	// packages of one name the same mark. Either costs a second pass.
	for aliased := []string{"context", "errors", "iter", "net/http", "time"}; ; {
		var source bytes.Buffer
		if err := f.draft(aliased).Render(&source); err != nil {
			return nil, nil, err
		}
		syntax, err := parser.ParseFile(fset, "", source.Bytes(), parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, nil, fmt.Errorf("%w\n%s", err, source.Bytes())
		}
		marks := map[string]string{}
		for _, spec := range syntax.Imports {
			if path := strings.Trim(spec.Path.Value, `"`); spec.Name == nil || marks[spec.Name.Name] != "" {
				aliased = append(aliased, path)
			} else {
				marks[spec.Name.Name] = path
			}
		}
		if len(marks) == len(syntax.Imports) {
			syntax.Decls, syntax.Imports = syntax.Decls[1:], nil
			return syntax, marks, nil
		}
	}
}

func (f *file) draft(aliased []string) *jen.File {
	draft := jen.NewFile(f.plan.Types.Name())
	draft.NoFormat, draft.PackagePrefix = true, "ǂ"
	for i, path := range aliased {
		draft.ImportAlias(path, fmt.Sprint("std", i))
	}
	draft.Comment("This file compiles only with a runtime that supports it. If it fails here, run go generate.")
	draft.Const().Defs(
		jen.Id("_").Op("=").Uint().Parens(jen.Lit(outputVersion).Op("-").Qual(kitPath, "MinOutput")),
		jen.Id("_").Op("=").Uint().Parens(jen.Qual(kitPath, "MaxOutput").Op("-").Lit(outputVersion)),
	)
	for _, decls := range [][]jen.Code{f.decls, f.helpers, f.shapes.Decls()} {
		for _, decl := range decls {
			draft.Line().Add(decl)
		}
	}
	return draft
}
