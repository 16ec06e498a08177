package main

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// A service is a user's module in a temporary directory.
type service struct {
	t   *testing.T
	dir string
}

const (
	output   = "rediskit_gen.go"
	repoFile = `package svc

//redis:ratelimit rate=5/s
type Repo interface{ Get(id int) (string, error) }

var _, _ = NewRedisRepo(nil, nil)
`
)

// newService unpacks a txtar archive into the module example.com/svc.
func newService(t *testing.T, archive string) *service {
	t.Parallel()
	s := &service{t, t.TempDir()}
	s.write("go.mod", "module example.com/svc\n\ngo 1.26.0\n")
	for _, f := range txtar.Parse([]byte(archive)).Files {
		s.write(f.Name, string(f.Data))
	}
	return s
}

func (s *service) write(name, content string) { writeFile(s.t, filepath.Join(s.dir, name), content) }

// files returns every file's content, by its name with slashes.
func (s *service) files() map[string]string {
	files, root := map[string]string{}, os.DirFS(s.dir)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = fs.ReadFile(root, name)
			files[name] = string(content)
		}
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return files
}

// run runs rediskitgen, and requires an exit status and a piece of what it prints.
func (s *service) run(status int, printed string, args ...string) {
	s.t.Helper()
	var out bytes.Buffer
	if got := run(s.dir, args, &out, &out); got != status || !strings.Contains(out.String(), printed) {
		s.t.Fatalf("rediskitgen %v: status %d, want %d and %q in:\n%s", args, got, status, printed, &out)
	}
}

// runChangingNothing is run, for a command that must leave every file alone.
func (s *service) runChangingNothing(status int, printed string, args ...string) {
	s.t.Helper()
	before := s.files()
	s.run(status, printed, args...)
	if !maps.Equal(before, s.files()) {
		s.t.Fatalf("rediskitgen %v changed files", args)
	}
}

func (s *service) requireOutputs(want ...string) {
	s.t.Helper()
	files := s.files()
	maps.DeleteFunc(files, func(name, _ string) bool { return !strings.Contains(name, "rediskit_") })
	for _, name := range want {
		if files[name] == "" {
			s.t.Fatalf("%s is missing", name)
		}
		delete(files, name)
	}
	for name := range files {
		s.t.Fatalf("%s should not exist", name)
	}
}

func (s *service) exec(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func checkout(t *testing.T) string {
	root, err := filepath.Abs(repoRoot)
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// useCheckout lets the service compile against this checkout's runtime.
func (s *service) useCheckout() {
	s.write("go.work", "go 1.26.0\n\nuse .\nuse \""+filepath.ToSlash(checkout(s.t))+"\"\n")
}

func TestGeneratesOverAnyOldOutput(t *testing.T) {
	s := newService(t, "-- repo.go --\n"+repoFile)
	s.run(exitOK, "")
	want := s.files()[output]
	for _, old := range []string{
		"", "\n", "package svc\n", "package svc\nfunc broken( {", "\x00\x01junk", want[:len(want)/2],
		"<<<<<<< HEAD\n" + want + "=======\n", strings.Replace(want, "package svc", "package renamed", 1),
		strings.Replace(want, `"errors"`, `"example.com/svc/gone"`, 1),
	} {
		s.write(output, old)
		s.run(exitOK, "")
		if s.files()[output] != want {
			t.Errorf("other output over %.40q", old)
		}
	}
}

func TestKeepsAHandWrittenFileOfTheSameName(t *testing.T) {
	s := newService(t, "-- repo.go --\n"+repoFile+"-- rediskit_gen.go --\npackage svc\n\nfunc Mine() {}\n")
	s.runChangingNothing(exitFailed, "rediskit_gen.go:1:1: rediskitgen did not write this file")
	s.write("repo.go", "package svc\n")
	s.runChangingNothing(exitOK, "")
}

func TestCheck(t *testing.T) {
	s := newService(t, "-- repo.go --\n"+repoFile)
	s.runChangingNothing(exitFailed, "+func NewRedisRepo", "-check")
	s.run(exitOK, "")
	s.runChangingNothing(exitOK, "", "-check")

	s.write(output, strings.ReplaceAll(s.files()[output], "\n", "\r\n"))
	s.runChangingNothing(exitOK, "", "-check")

	s.write("repo.go", strings.Replace(repoFile, "5/s", "6/s", 1))
	s.runChangingNothing(exitFailed, "+//\tratelimit rate=6/s", "./...", "-check")
	s.write("repo.go", "package svc\n")
	s.runChangingNothing(exitFailed, "-func NewRedisRepo", "-check")
}

func TestRemovesItsOrphans(t *testing.T) {
	s := newService(t, "-- repo.go --\n"+repoFile+"-- sub/repo.go --\n"+repoFile)
	s.run(exitOK, "", "./...")
	s.requireOutputs(output, "sub/"+output)

	s.write("repo.go", "packag svc\n")
	s.runChangingNothing(exitFailed, "repo.go:1:1: expected 'package'", "./...")

	s.write("repo.go", "package svc\n")
	os.Remove(filepath.Join(s.dir, "sub/repo.go"))
	s.run(exitOK, "", "./...")
	s.requireOutputs()
}

func TestAFailedRunChangesNoFile(t *testing.T) {
	s := newService(t, "-- a/repo.go --\n"+repoFile+"-- b/repo.go --\n"+strings.Replace(repoFile, "rate=", "rat=", 1))
	s.runChangingNothing(exitFailed, `repo.go:3:19: unknown ratelimit option "rat"; did you mean rate?`, "./...")

	s.write("b/repo.go", repoFile)
	s.write("b/"+output+"/in-the-way", "")
	s.runChangingNothing(exitFailed, "is a directory", "./...")
}

func TestSourceAsEditorsSaveIt(t *testing.T) {
	s := newService(t, "-- repo.go --\n"+repoFile)
	s.run(exitOK, "")
	s.write("repo.go", "\ufeff"+strings.NewReplacer("\n", " \r\n", "//redis:ratelimit rate=", "// Redis:RateLimit\tRate = ").Replace(repoFile))
	s.runChangingNothing(exitOK, "", "-check")
}

func TestBuildConstraints(t *testing.T) {
	const other = "plan9"
	annotated := func(name string) string {
		return "package svc\n\n//redis:ratelimit by=k\ntype " + name + " interface{ Get(k Key) error }\n"
	}
	s := newService(t, "-- key.go --\npackage svc\n\ntype Key struct{ A, B int }\n"+
		"-- pro.go --\n//go:build pro\n\n"+annotated("Pro")+
		"-- extra.go --\n//go:build extra && !lite\n\n"+annotated("Extra")+
		"-- host_"+runtime.GOOS+".go --\n"+annotated("Host")+
		"-- host_"+other+".go --\n"+annotated("Host"))
	s.useCheckout()
	host := "rediskit_" + runtime.GOOS + "_gen.go"

	s.run(exitOK, `pro.go: skipped, as it needs the build constraint "pro"`, "-tags=extra")
	s.requireOutputs(host, "rediskit_extra_not_lite_gen.go")
	s.run(exitOK, "", "-tags", "pro")
	s.requireOutputs(host, "rediskit_extra_not_lite_gen.go", "rediskit_pro_gen.go")
	s.runChangingNothing(exitOK, "", "-check", "-tags=pro,extra")
	if out, err := s.exec(nil, "go", "build", "-tags=pro,extra", "."); err != nil {
		t.Fatalf("the outputs of two runs do not build together:\n%s", out)
	}

	s.write("pro.go", "//go:build pro\n\npackage svc\n")
	s.run(exitOK, "")
	s.requireOutputs(host, "rediskit_extra_not_lite_gen.go")
}

const (
	dependency = "package dep\n\ntype Getter interface{ Get(id ID) error }\n\ntype ID int\n"
	dependent  = "package svc\n\nimport \"example.com/dep\"\n\n//redis:ratelimit by=id\ntype Repo interface{ dep.Getter }\n"
)

func TestWorkspace(t *testing.T) {
	s := newService(t, "-- go.work --\ngo 1.26.0\nuse .\nuse ./dep\n-- dep/go.mod --\nmodule example.com/dep\ngo 1.26.0\n"+
		"-- dep/dep.go --\n"+dependency+"\n//redis:ratelimit\ntype Other interface{ Getter }\n-- repo.go --\n"+dependent)
	s.run(exitOK, "", "work")
	s.requireOutputs(output, "dep/"+output)
}

func TestVendor(t *testing.T) {
	s := newService(t, "-- go.mod --\nmodule example.com/svc\ngo 1.26.0\nrequire example.com/dep v1.0.0\n"+
		"-- vendor/modules.txt --\n# example.com/dep v1.0.0\n## explicit; go 1.26.0\nexample.com/dep\n"+
		"-- vendor/example.com/dep/dep.go --\n"+dependency+"-- repo.go --\n"+dependent)
	s.run(exitOK, "", "./...")
	s.requireOutputs(output)
	if got := s.files()[output]; !strings.Contains(got, "\t\"example.com/dep\"\n") {
		t.Errorf("the vendored package is not imported by its own path:\n%s", got)
	}
	s.runChangingNothing(exitFailed, "outside the main module", "example.com/dep")
}

func TestAnImportThatLacksItsOwnOutput(t *testing.T) {
	s := newService(t, "-- inner/repo.go --\n"+repoFile+`-- outer.go --
package outer

import svc "example.com/svc/inner"

//redis:ratelimit by=id
type Outer interface{ svc.Repo }
`)
	s.run(exitOK, "")
	want := s.files()[output]
	for _, old := range []string{"", "package svc\nfunc broken( {"} {
		s.write("inner/"+output, old)
		s.run(exitOK, "", "./...")
		if s.files()[output] != want {
			t.Errorf("other output when the import's is %q", old)
		}
	}
}

func TestAPackageNamedUnlikeItsDirectory(t *testing.T) {
	s := newService(t, `-- go.mod --
module svc
go 1.26.0
-- pb/pb.go --
package userpb
type User struct{}
-- client/client.go --
package client
import "svc/pb"
type Client interface{ Get() (userpb.User, error) }
-- api.go --
package svc
import "svc/client"
//redis:ratelimit
type API interface{ client.Client }
`)
	s.useCheckout()
	s.run(exitOK, "")
	if out, err := s.exec(nil, "go", "build", "."); err != nil {
		t.Fatal(out)
	}
}

func TestStaleOutputDoesNotCompile(t *testing.T) {
	const source = `package svc

type Page struct{ Offset int }

//redis:ratelimit by=page
type Repo interface {
	List(org int, page Page) error
	Len() int
}
`
	s := newService(t, "-- repo.go --\n"+source)
	s.useCheckout()
	s.run(exitOK, "")
	if out, err := s.exec(nil, "go", "build", "."); err != nil {
		t.Fatal(out)
	}
	fresh := s.files()
	for _, edit := range []struct{ file, from, to string }{
		{"repo.go", "Offset int", "Offset, Limit int"},
		{"repo.go", "Offset int", "Offset int64"},
		{"repo.go", "org int", "org any"},
		{"repo.go", "Len() int", "Len() int; Close()"},
		{"repo.go", "Len() int", ""},
		{output, "uint(rediskit.MaxOutput - ", "uint(rediskit.MaxOutput - 1000 - "},
	} {
		s.write(edit.file, strings.Replace(fresh[edit.file], edit.from, edit.to, 1))
		if out, err := s.exec(nil, "go", "build", "."); err == nil || !strings.Contains(out, output) {
			t.Errorf("%q became %q, and the build said: %s", edit.from, edit.to, out)
		}
		s.write(edit.file, fresh[edit.file])
	}
}

func TestCommandLine(t *testing.T) {
	s := newService(t, "-- repo.go --\n"+repoFile)
	s.runChangingNothing(exitOK, "svc.Repo: NewRedisRepo\n  Get(id)\n    ratelimit", "explain")
	s.runChangingNothing(exitOK, "  ratelimit  ", "help")
	s.runChangingNothing(exitOK, "-check", "-h")
	s.runChangingNothing(exitOK, "(default 100/s)", "help", "ratelimit")
	s.runChangingNothing(exitUsage, "did you mean ratelimit?", "help", "ratelimt")
	s.runChangingNothing(exitOK, "rediskitgen ", "-version")
	s.runChangingNothing(exitUsage, "-chek", "-chek")
	s.runChangingNothing(exitFailed, "missing", "./missing")
	s.runChangingNothing(exitFailed, "name the directory", "repo.go")
}
