// Package analyzer reports mistakes in //redis: directives through go/analysis,
// so that go vet, golangci-lint and editors can show what rediskitgen would.
package analyzer

import (
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/templates"
)

// Analyzer runs rediskitgen's checks, and suggests fixes for misspelled names.
var Analyzer = &analysis.Analyzer{
	Name: "rediskit",
	Doc:  "check //redis: directives against the types they stand on",
	Run:  run,
	// A package that calls NewRedisX has errors until it is generated.
	RunDespiteErrors: true,
}

func run(pass *analysis.Pass) (any, error) {
	source := annotations.Source{Fset: pass.Fset, Types: pass.Pkg, Info: pass.TypesInfo}
	for _, file := range pass.Files {
		isOutput := len(file.Comments) > 0 && file.Comments[0].List[0].Text == templates.Header
		if !isOutput && !strings.HasSuffix(pass.Fset.File(file.FileStart).Name(), "_test.go") {
			source.Files = append(source.Files, file)
		}
	}
	_, diagnostics := annotations.Check(source)
	for _, d := range diagnostics {
		report := analysis.Diagnostic{Pos: d.Pos, Message: d.Message}
		if d.Fix != nil {
			report.End = d.Fix.End
			report.SuggestedFixes = []analysis.SuggestedFix{{
				Message:   "Write " + d.Fix.Text,
				TextEdits: []analysis.TextEdit{{Pos: d.Fix.Pos, End: d.Fix.End, NewText: []byte(d.Fix.Text)}},
			}}
		}
		pass.Report(report)
	}
	return nil, nil
}
