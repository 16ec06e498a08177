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
	if os.Getenv("REDISKIT_LONG") != "1" {
		t.Skip("compiles every dependency in a new module cache; set REDISKIT_LONG=1")
	}
	s := newService(t, "")
	if out, err := s.exec(nil, "git", "-C", checkout(t), "rev-parse", "HEAD"); err != nil {
		t.Skipf("needs git and a git checkout: %v: %s", err, out)
	}
	install(s, "From a git URL", "REDISKIT="+checkout(t), "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw", "GIT_ALLOW_PROTOCOL=file")
}

func install(s *service, section string, env ...string) {
	t := s.t
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	// The local module cache stands in for the proxy, so nothing is downloaded.
	cache, err := s.exec(nil, "go", "env", "GOMODCACHE")
	if err != nil {
		t.Fatal(cache)
	}
	if out, err := s.exec(nil, "go", "-C", checkout(t), "list", "-deps", "./runtime/..."); err != nil {
		t.Skipf("needs the runtime's dependencies in the module cache: %s", out)
	}
	env = append(env, "GOSUMDB=off", "GOWORK=off", "GOPROXY=file://"+filepath.ToSlash(strings.TrimSpace(cache))+"/cache/download")

	s.write("main.go", codeBlock(t, "A first program", "go"))
	script := codeBlock(t, section, "sh") + codeBlock(t, "A first program", "sh") + "go tool rediskitgen -check ./...\n"
	// The cache lacks what only the dependencies' own tests import.
	script = strings.Replace(script, "go mod tidy", "go mod tidy -e", 1)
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
