package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/annotations"
)

const manualIntro = `# Directives

This page is what ` + "`rediskitgen help DIRECTIVE`" + ` prints. [The generator](generator.md) describes the forms of values.

<!-- Generated from the definitions in annotations/ by: go test ./cmd/rediskitgen -run Manual -update -->
`

func TestManualIsFresh(t *testing.T) {
	const path = repoRoot + "/docs/directives.md"
	sections := []string{manualIntro}
	for _, def := range annotations.Definitions() {
		sections = append(sections, def.Markdown())
	}
	want := strings.Join(sections, "\n")
	if *update {
		writeFile(t, path, want)
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("docs/directives.md is out of date (%v); run go test ./cmd/rediskitgen -run Manual -update", err)
	}
}
