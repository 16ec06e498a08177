package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests run the commands and the program of docs/install.md as they are written.

func TestInstallWithReplace(t *testing.T) {
	install(newService(t, ""), "With a replace", "REDISKIT="+checkout(t))
}

func TestInstallFromGit(t *testing.T) {
	s, env := gitService(t)
	install(s, "From a git URL", env...)
}

// It loads every package of each module, but leaves compiling them to the modules' own tests.
func TestInstallContribFromGit(t *testing.T) {
	modules, err := filepath.Glob(repoRoot + "/contrib/*/go.mod")
	if err != nil || len(modules) == 0 {
		t.Fatalf("no modules: %v", err)
	}
	for _, file := range modules {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) {
			s, env := gitService(t)
			s.write("main.go", "package main\n\nimport _ \""+modulePath+"/contrib/"+name+"\"\n\nfunc main() {}\n")
			script := codeBlock(t, "From a git URL", "sh") + strings.ReplaceAll(codeBlock(t, "The contrib modules", "sh"), "pgcdc", name)
			// Outside the workspace other versions are chosen, so the usual proxy stands behind the cache.
			env = append(env, "GOSUMDB=off", "GOWORK=off", "GOPROXY="+cacheAsProxy(s)+","+goEnv(s, "GOPROXY"))
			if out, err := s.exec(env, "sh", "-ec", script+"go list -deps .\n"); err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}
		})
	}
}

// gitService returns a service, and the environment in which it gets the checkout's last commit.
func gitService(t *testing.T) (*service, []string) {
	if os.Getenv("REDISKIT_LONG") != "1" {
		t.Skip("compiles every dependency in a new module cache; set REDISKIT_LONG=1")
	}
	s := newService(t, "")
	if out, err := s.exec(nil, "git", "-C", checkout(t), "rev-parse", "HEAD"); err != nil {
		t.Skipf("needs git and a git checkout: %v: %s", err, out)
	}
	return s, []string{"REDISKIT=" + checkout(t), "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw", "GIT_ALLOW_PROTOCOL=file"}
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

func install(s *service, section string, env ...string) {
	t := s.t
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	if out, err := s.exec(nil, "go", "-C", checkout(t), "list", "-deps", "./runtime/..."); err != nil {
		t.Skipf("needs the runtime's dependencies in the module cache: %s", out)
	}
	env = append(env, "GOSUMDB=off", "GOWORK=off", "GOPROXY="+cacheAsProxy(s))

	s.write("main.go", codeBlock(t, "A first program", "go"))
	script := codeBlock(t, section, "sh") + codeBlock(t, "A first program", "sh") + "go tool rediskitgen -check ./...\n"
	// The cache lacks what only the dependencies' own tests import.
	script = strings.ReplaceAll(script, "go mod tidy", "go mod tidy -e")
	out, err := s.exec(env, "sh", "-ec", script)
	if err != nil || strings.Count(out, "Hello, Ada <nil>") != 2 || !strings.Contains(out, "ratelimit: ") {
		t.Fatalf("%v:\n%s", err, out)
	}
}

func codeBlock(t *testing.T, section, language string) string {
	manual, err := os.ReadFile(repoRoot + "/docs/install.md")
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)## " + section + "\n.*?```" + language + "\n(.*?)```").FindSubmatch(manual)
	if block == nil {
		t.Fatalf("docs/install.md has no %s block under %q", language, section)
	}
	return string(block[1])
}
