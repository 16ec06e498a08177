package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/templates"
)

// A unit is one package on its way from source to output.
type unit struct {
	*packages.Package
	command *command
	fset    *token.FileSet

	files      []*ast.File // of this build, without output
	annotated  bool        // whether any of them has a directive
	otherNames map[string]bool
	existing   map[string][]byte // output on disk that this build answers for, by path
	foreign    map[string]bool   // the paths of all other Go files

	plan     *annotations.Package
	outputs  []templates.Output
	problems []string
	notes    []string
}

var mayHaveDirective = regexp.MustCompile(`/[/*][ \t\x{a0}]*(?i:redis)[ \t\x{a0}]*:`)

// read sorts the Go files of the directory into source and output. It parses
// the source only if there may be a directive in it.
func (u *unit) read() error {
	entries, err := os.ReadDir(u.Dir)
	if err != nil {
		return fmt.Errorf("rediskitgen: %w", err)
	}
	u.existing, u.foreign, u.otherNames = map[string][]byte{}, map[string]bool{}, map[string]bool{}
	var paths []string
	contents, worthParsing := map[string][]byte{}, false
	for _, entry := range entries {
		path := filepath.Join(u.Dir, entry.Name())
		if entry.IsDir() || filepath.Ext(path) != ".go" || strings.ContainsAny(entry.Name()[:1], "._") {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("rediskitgen: %w", err)
		}
		if templates.IsOutput(path, content) {
			u.existing[path] = content
			continue
		}
		paths, contents[path], u.foreign[path] = append(paths, path), content, true
		worthParsing = worthParsing || mayHaveDirective.Match(content)
	}
	// Source that does not parse must never make output look like an orphan.
	if worthParsing || len(u.existing) > 0 || len(u.Errors) > 0 {
		for _, path := range paths {
			u.parse(path, contents[path])
		}
	}
	return nil
}

func (u *unit) parse(path string, content []byte) {
	file, err := parser.ParseFile(u.fset, path, content, parser.ParseComments|parser.SkipObjectResolution)
	isTest := strings.HasSuffix(path, "_test.go")
	if isTest || slices.Contains(u.IgnoredFiles, path) {
		u.noteLeftOut(path, file, isTest)
		return
	}
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		u.problem(list[0].Pos, list[0].Msg+"; fix this syntax error first")
	}
	u.files = append(u.files, file)
	u.annotated = u.annotated || annotations.FirstDirective(file).IsValid()
}

// noteLeftOut deals with a file that is no part of this build.
func (u *unit) noteLeftOut(path string, file *ast.File, isTest bool) {
	if file.Name.Name == u.Name {
		addDeclaredNames(u.otherNames, file)
	}
	pos, constraint := annotations.FirstDirective(file), annotations.BuildConstraint(path, file)
	switch {
	case !pos.IsValid():
	case isTest:
		u.problem(u.fset.Position(pos), "directives in a test file generate nothing; move the type to a file of the package itself")
	case constraint == "": // a cgo file, with cgo off
		u.problem(u.fset.Position(pos), "this build leaves the file out; generate with CGO_ENABLED=1, or move the type to a file without cgo")
	case constraint != "ignore":
		delete(u.existing, filepath.Join(u.Dir, templates.FileName(constraint)))
		u.notes = append(u.notes, fmt.Sprintf("%s: skipped, as it needs the build constraint %q; generate it with -tags, GOOS or GOARCH",
			u.command.relative(path), constraint))
	}
}

func addDeclaredNames(names map[string]bool, file *ast.File) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				names[decl.Name.Name] = true
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names[spec.Name.Name] = true
				case *ast.ValueSpec:
					for _, id := range spec.Names {
						names[id.Name] = true
					}
				}
			}
		}
	}
}

func (u *unit) problem(pos token.Position, message string) {
	pos.Filename = u.command.relative(pos.Filename)
	u.problems = append(u.problems, pos.String()+": "+message)
}
