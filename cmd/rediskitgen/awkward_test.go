package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// TestAwkwardNames uses every directive with the names that generated code
// itself likes to use, as parameters, types and type parameters.
func TestAwkwardNames(t *testing.T) {
	s := newService(t, "")
	s.useCheckout()
	template, err := os.ReadFile(repoRoot + "/testdata/awkward.go.txt")
	if err != nil {
		t.Fatal(err)
	}
	write := func(dir string, names []string, generic, withContext bool) {
		params, ctx := "", ""
		if generic {
			params = "[" + names[5] + " any]"
		}
		if withContext {
			ctx = "_ stdctx.Context, "
		}
		s.write(dir+"/script.lua", "return {1, KEYS[1]}")
		s.write(dir+"/svc.go", strings.NewReplacer("$ctx", ctx, "$Params", params,
			"$a", names[0], "$b", names[1], "$c", names[2], "$Key", names[3], "$Row", names[4], "$Item", names[5],
		).Replace(string(template)))
	}
	write("plain", []string{"P1", "P2", "P3", "Key", "Row", "Thing"}, true, true)
	s.run(exitOK, "", "./plain")
	names := lowerCaseNames(t, s.files()["plain/"+output])

	if len(names) < 30 {
		t.Fatalf("found only the names %v", names)
	}

	// The long form puts every name in every role. The short one has as many
	// roles as its stride, so it still uses every name once.
	stride := 6
	if os.Getenv("REDISKIT_LONG") == "1" {
		stride = 1
	}
	for i := 0; i < len(names); i += stride {
		write(fmt.Sprint("from_", names[i]), slices.Concat(names[i:], names), i/stride%2 == 0, i/stride%4 < 2)
	}
	s.run(exitOK, "", "./...")
	if out, err := s.exec(nil, "go", "vet", "./..."); err != nil {
		t.Fatal(out)
	}
}

// lowerCaseNames returns the imports and the locals of a generated file.
func lowerCaseNames(t *testing.T, source string) []string {
	file, err := parser.ParseFile(token.NewFileSet(), output, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for node := range ast.Preorder(file) {
		if id, ok := node.(*ast.Ident); ok && id.Name == strings.ToLower(id.Name) && types.Universe.Lookup(id.Name) == nil {
			names[id.Name] = true
		}
	}
	// The directives of the template give result its special meaning.
	delete(names, "result")
	delete(names, "_")
	return slices.Sorted(maps.Keys(names))
}
