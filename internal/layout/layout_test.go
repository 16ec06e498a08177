// Package layout tests which way the repository's imports run.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module    = "github.com/rediskitgen/rediskit/"
	goRedis   = "github.com/redis/go-redis"
	xxhash    = "github.com/cespare/xxhash"
	tools     = "golang.org/x/tools"
	generator = "annotations templates internal/keytext " + tools
)

// rules says what the code under a directory may import besides the standard
// library. The first rule that covers a package decides; a ! takes a tree out.
var rules = []struct{ dir, mayImport string }{
	{"cmd", generator + " analyzer golang.org/x/mod golang.org/x/sync github.com/rogpeppe/go-internal/diff"},
	{"analyzer", generator},
	{"templates", generator + " github.com/dave/jennifer " + xxhash},
	{"annotations", generator + " !templates internal/commands internal/cookie github.com/yuin/gopher-lua " + xxhash},

	// The generator links these three, so they must not lead to go-redis.
	{"internal/keytext", ""},
	{"internal/commands", ""},
	{"internal/cookie", ""},

	// These three only define values, and every layer of the runtime may use them.
	{"runtime/key", "internal/keytext"},
	{"runtime/observe", ""},
	{"runtime/wire", "internal/keytext runtime/key runtime/internal/call"},

	{"runtime/embedded", "runtime/rediskit runtime/internal github.com/alicebob/miniredis " + goRedis},
	{"runtime/rediskit", "runtime/internal runtime/key runtime/observe " + goRedis},
	{"runtime/internal", "runtime/internal runtime/key runtime/observe runtime/wire " + goRedis + " " + xxhash},
	{"runtime", "runtime !runtime/embedded internal/keytext internal/commands internal/cookie github.com/maypok86/otter github.com/klauspost/compress/s2 " + goRedis + " " + xxhash},
}

func under(name, tree string) bool { return strings.HasPrefix(name+"/", tree+"/") }

func allowed(dir, imported string) bool {
	if first, _, _ := strings.Cut(imported, "/"); !strings.Contains(first, ".") {
		return true
	}
	imported, own := strings.CutPrefix(imported, module)
	if under(dir, "contrib") {
		example := strings.Contains(dir, "/examples/")
		public := under(imported, "runtime") && !under(imported, "runtime/internal") && (example || !under(imported, "runtime/embedded"))
		return !own || public || under(imported, "contrib")
	}
	for _, rule := range rules {
		if under(dir, rule.dir) {
			trees := strings.Fields(rule.mayImport)
			covers := func(name string) bool {
				return slices.ContainsFunc(trees, func(tree string) bool { return under(name, tree) })
			}
			return covers(imported) && !covers("!"+imported)
		}
	}
	return true
}

func TestImportsRunOneWay(t *testing.T) {
	repo, checked := os.DirFS("../.."), 0
	for tree := range strings.FieldsSeq("cmd analyzer templates annotations runtime contrib internal") {
		err := fs.WalkDir(repo, tree, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
				return err
			}
			for _, imported := range imports(t, repo, name) {
				if checked++; !allowed(path.Dir(name), imported) {
					t.Errorf("%s may not import %s", name, imported)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if checked == 0 {
		t.Error("found no imports")
	}
}

func imports(t *testing.T, repo fs.FS, name string) (paths []string) {
	source, err := fs.ReadFile(repo, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

func TestTheRulesRefuseEachWrongDirection(t *testing.T) {
	for _, wrong := range [][2]string{
		{"annotations/shape", module + "templates/shapegen"},
		{"annotations", module + "runtime/session"},
		{"templates", module + "runtime/key"},
		{"templates", module + "cmd/rediskitgen"},
		{"runtime/cache", module + "annotations"},
		{"runtime/cache", module + "runtime/embedded"},
		{"runtime/cache", "github.com/alicebob/miniredis/v2"},
		{"runtime/rediskit", module + "runtime/cache"},
		{"runtime/internal/hub", module + "runtime/rediskit"},
		{"runtime/internal/direct", module + "runtime/rediskit"},
		{"contrib/pgcdc", module + "runtime/internal/hub"},
	} {
		if allowed(wrong[0], wrong[1]) {
			t.Errorf("%s is allowed to import %s", wrong[0], wrong[1])
		}
	}
}
