package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests run the commands and the program of docs/install.md, and those for rediskitvet, as they are written.

func TestInstallWithReplace(t *testing.T) {
	install(newService(t, ""), "With a replace", "REDISKIT="+checkout(t))
}

func TestInstallFromGit(t *testing.T) {
	s, env := gitService(t)
	install(s, "From a git URL", env...)
}

func TestInstallContribWithReplace(t *testing.T) {
	eachContrib(t, func(t *testing.T, name string) {
		needLong(t)
		installContrib(newService(t, ""), name, "With a replace", 1, "REDISKIT="+checkout(t))
	})
}

func TestInstallContribFromGit(t *testing.T) {
	eachContrib(t, func(t *testing.T, name string) {
		s, env := gitService(t)
		installContrib(s, name, "From a git URL", 0, env...)
	})
}

func eachContrib(t *testing.T, test func(t *testing.T, name string)) {
	modules, err := filepath.Glob(repoRoot + "/contrib/*/go.mod")
	if err != nil || len(modules) == 0 {
		t.Fatalf("no modules: %v", err)
	}
	for _, file := range modules {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// installContrib installs rediskit as section says, then the module by one of its own section's blocks, and runs a program that links it.
func installContrib(s *service, name, section string, block int, env ...string) {
	// Outside the workspace other versions are chosen, so the usual proxy stands behind the cache.
	env = append(env, "GOSUMDB=off", "GOWORK=off", "GOPROXY="+cacheAsProxy(s)+","+goEnv(s, "GOPROXY"))
	program := `package main; import _ "` + modulePath + "/contrib/" + name + `"; func main() { println("linked") }`
	script := codeBlock(s.t, section, "sh") + "echo '" + program + "' >main.go\n" +
		strings.ReplaceAll(codeBlocks(s.t, "install.md", "The contrib modules", "sh")[block], "pgcdc", name) + "go run .\n"
	if out, err := s.exec(env, "sh", "-ec", script); err != nil || !strings.HasSuffix(out, "linked\n") {
		s.t.Fatalf("%v:\n%s", err, out)
	}
}

func TestInstallVet(t *testing.T) {
	s := newService(t, "-- repo.go --\npackage svc\n\n//redis:ratelimt\ntype Repo interface{ Get() error }\n")
	env := offline(s, "REDISKIT="+checkout(t))
	lines := strings.Split(strings.TrimSpace(codeBlocks(t, "generator.md", "go vet and editors", "sh")[0]), "\n")
	add, vet, fix := lines[0], lines[1], lines[2]
	if out, err := s.shell(env, codeBlock(t, "With a replace", "sh")+add); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	if out, err := s.shell(env, vet); err == nil || !strings.Contains(out, "did you mean ratelimit?") {
		t.Fatalf("vet gave %v:\n%s", err, out)
	}
	if out, err := s.shell(env, fix+"\n"+vet); err != nil || !strings.Contains(s.files()["repo.go"], "//redis:ratelimit\n") {
		t.Fatalf("after the fix, vet gave %v:\n%s", err, out)
	}
}

func needLong(t *testing.T) {
	if os.Getenv("REDISKIT_LONG") != "1" {
		t.Skip("downloads and compiles every dependency; set REDISKIT_LONG=1")
	}
}

// gitService returns a service, and the environment in which it gets the checkout's last commit.
func gitService(t *testing.T) (*service, []string) {
	needLong(t)
	s := newService(t, "")
	if out, err := s.exec(nil, "git", "-C", checkout(t), "rev-parse", "HEAD"); err != nil {
		t.Skipf("needs git and a git checkout: %v: %s", err, out)
	}
	// With -trimpath the build cache outlasts the module cache.
	return s, []string{"REDISKIT=" + checkout(t), "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GIT_ALLOW_PROTOCOL=file"}
}

func goEnv(s *service, name string) string {
	value, err := s.exec(nil, "go", "env", name)
	if err != nil {
		s.t.Fatal(value)
	}
	return strings.TrimSpace(value)
}

// cacheAsProxy lets the local module cache stand in for the proxy, so that nothing is downloaded.
func cacheAsProxy(s *service) string {
	return "file://" + filepath.ToSlash(goEnv(s, "GOMODCACHE")) + "/cache/download"
}

// offline adds to env what lets the go command work from the local module cache alone.
func offline(s *service, env ...string) []string {
	if _, err := exec.LookPath("sh"); err != nil {
		s.t.Skip("needs sh")
	}
	if out, err := s.exec(nil, "go", "-C", checkout(s.t), "list", "-deps", "./runtime/..."); err != nil {
		s.t.Skipf("needs the runtime's dependencies in the module cache: %s", out)
	}
	return append(env, "GOSUMDB=off", "GOWORK=off", "GOPROXY="+cacheAsProxy(s))
}

// shell runs a script offline. The cache lacks what only the dependencies' own tests import.
func (s *service) shell(env []string, script string) (string, error) {
	return s.exec(env, "sh", "-ec", strings.ReplaceAll(script, "go mod tidy", "go mod tidy -e"))
}

func install(s *service, section string, env ...string) {
	t := s.t
	s.write("main.go", codeBlock(t, "A first program", "go"))
	out, err := s.shell(offline(s, env...), codeBlock(t, section, "sh")+codeBlock(t, "A first program", "sh")+"go tool rediskitgen -check ./...\n")
	if err != nil || strings.Count(out, "Hello, Ada <nil>") != 2 || !strings.Contains(out, "ratelimit: ") {
		t.Fatalf("%v:\n%s", err, out)
	}
}

func codeBlock(t *testing.T, section, language string) string {
	return codeBlocks(t, "install.md", section, language)[0]
}

// codeBlocks returns the blocks in one section of a page of the manual.
func codeBlocks(t *testing.T, page, section, language string) (blocks []string) {
	manual, err := os.ReadFile(repoRoot + "/docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(manual), "## "+section+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("docs/%s has no %s block under %q", page, language, section)
	}
	return blocks
}
