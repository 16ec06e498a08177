package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"go/format"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"
)

var (
	update = flag.Bool("update", false, "rewrite the want/ files of the scenarios, and docs/directives.md")
	keep   = flag.Bool("keep", false, "leave the unpacked scenarios in testdata/work")
)

const (
	repoRoot = "../.."
	// Scenarios are unpacked at a fixed place, so that the go command's cache
	// spares those that have not changed.
	workDir  = repoRoot + "/testdata/work"
	workPath = "github.com/rediskitgen/rediskit/testdata/work/"
	// standInPath is a scenario's own import path, as its files spell it.
	standInPath = "example.com/scenario"
)

// A scenario is one txtar file under testdata. docs/architecture.md describes them.
type scenario struct {
	name    string // such as "frame/generic"
	archive *txtar.Archive

	got      []txtar.File
	failed   bool   // generation reported errors
	goOutput string // of compiling, vetting and testing, if that failed
}

func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob(repoRoot + "/testdata/*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	dependOnRuntime(t)
	os.RemoveAll(workDir)
	t.Cleanup(func() {
		if !*keep {
			os.RemoveAll(workDir)
		}
	})

	// Parallel subtests wait until all have started, so the first one to go
	// on finds every scenario that -run selects.
	var selected []*scenario
	runAll := sync.OnceValue(func() error { return runScenarios(selected) })
	for _, path := range paths {
		s := &scenario{name: filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".txtar")}
		t.Run(s.name, func(t *testing.T) {
			s.unpack(t, path)
			selected = append(selected, s)
			t.Parallel()
			if err := runAll(); err != nil {
				t.Fatal(err)
			}
			s.compare(t, path)
		})
	}
}

// dependOnRuntime makes go test's cache notice changes to the runtime, which
// only a child process compiles.
func dependOnRuntime(t *testing.T) {
	err := filepath.WalkDir(repoRoot+"/runtime", func(_ string, _ fs.DirEntry, err error) error { return err })
	if err != nil {
		t.Fatal(err)
	}
}

func isWanted(f txtar.File) bool { return strings.HasPrefix(f.Name, "want/") }

func (s *scenario) unpack(t *testing.T, path string) {
	var err error
	if s.archive, err = txtar.ParseFile(path); err != nil {
		t.Fatal(err)
	}
	for _, f := range s.archive.Files {
		if !isWanted(f) {
			writeFile(t, filepath.Join(workDir, s.name, f.Name), strings.ReplaceAll(string(f.Data), standInPath, workPath+s.name))
		}
	}
}

// runScenarios generates all scenarios in one load, and tests all that
// succeeded in one run of the go command.
func runScenarios(scenarios []*scenario) error {
	c := &command{dir: workDir, stdout: io.Discard, stderr: io.Discard, patterns: []string{"./..."}}
	units, err := c.build()
	if err != nil {
		return err
	}
	var passed []string
	for _, s := range scenarios {
		own := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !s.owns(u.PkgPath) })
		if err := s.record(own); err != nil {
			return err
		}
		if !s.failed {
			passed = append(passed, "./"+s.name+"/...")
		}
	}
	if len(passed) == 0 {
		return nil
	}
	return testPackages(scenarios, passed)
}

func (s *scenario) owns(importPath string) bool {
	importPath, _, _ = strings.Cut(importPath, " ")
	importPath = strings.TrimSuffix(strings.TrimSuffix(importPath, ".test"), "_test")
	return strings.HasPrefix(importPath+"/", workPath+s.name+"/")
}

// record notes a scenario's errors, or else its output, which it also writes.
func (s *scenario) record(units []*unit) error {
	add := func(name, text string) {
		s.got = append(s.got, txtar.File{Name: "want/" + name, Data: []byte(strings.ReplaceAll(text, workPath+s.name, standInPath))})
	}
	var problems, explained strings.Builder
	for _, u := range units {
		for _, problem := range u.problems {
			fmt.Fprintln(&problems, strings.TrimPrefix(filepath.ToSlash(problem), s.name+"/"))
		}
	}
	if s.failed = problems.Len() > 0; s.failed {
		add("errors", problems.String())
		return nil
	}
	for _, u := range units {
		for _, out := range u.outputs {
			add(strings.TrimPrefix(u.PkgPath+"/", workPath+s.name+"/")+out.Name, string(out.Content))
			if formatted, _ := format.Source(out.Content); !bytes.Equal(formatted, out.Content) {
				s.goOutput += string(diff.Diff(out.Name, out.Content, "gofmt", formatted))
			}
		}
		if u.plan != nil {
			explained.WriteString(u.plan.Explain())
		}
		if err := apply(u.changes()); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(s.archive.Files, func(f txtar.File) bool { return f.Name == "want/explain" }) {
		add("explain", explained.String())
	}
	return nil
}

func testPackages(scenarios []*scenario, patterns []string) error {
	// Stripped binaries link in about half the time.
	cmd := exec.Command("go", append([]string{"test", "-json", "-vet=all", "-ldflags=-s -w"}, patterns...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = workDir, &stderr
	stdout, runErr := cmd.Output()

	outputs, blamed := map[*scenario]string{}, false
	for events := json.NewDecoder(bytes.NewReader(stdout)); events.More(); {
		var e struct{ Action, Package, ImportPath, Output, Test string }
		if err := events.Decode(&e); err != nil {
			return err
		}
		i := slices.IndexFunc(scenarios, func(s *scenario) bool { return s.owns(e.Package + e.ImportPath) })
		if i < 0 {
			stderr.WriteString(e.Output)
			continue
		}
		s := scenarios[i]
		if outputs[s] += e.Output; e.Test == "" && (e.Action == "fail" || e.Action == "build-fail") {
			s.goOutput, outputs[s], blamed = s.goOutput+outputs[s], "", true
		}
	}
	if runErr != nil && (!blamed || stderr.Len() > 0) {
		return fmt.Errorf("go test: %w\n%s", runErr, &stderr)
	}
	return nil
}

func (s *scenario) compare(t *testing.T, path string) {
	if s.goOutput != "" {
		t.Errorf("the output does not pass gofmt, go vet or go test (-keep leaves it in testdata/work):\n%s", s.goOutput)
	}
	inputs := slices.DeleteFunc(slices.Clone(s.archive.Files), isWanted)
	want := txtar.Format(s.archive)
	got := txtar.Format(&txtar.Archive{Comment: s.archive.Comment, Files: append(inputs, s.got...)})
	switch {
	case bytes.Equal(got, want):
	case *update:
		writeFile(t, path, string(got))
		if s.failed {
			t.Logf("now expects errors:\n%s", s.got[0].Data)
		}
	default:
		t.Errorf("run with -update to accept this:\n%s", diff.Diff("want", want, "got", got))
	}
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}
