package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const modulePath = "github.com/rediskitgen/rediskit"

var (
	fencedBlock   = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")
	packageClause = regexp.MustCompile(`(?m)^package \w+$`)
	testFunction  = regexp.MustCompile(`\btesting\.[TB]\b`)
	bodyDirective = regexp.MustCompile(`//redis:(script|command|geo|unique|publish|subscribe) `)
)

// A page is a Markdown file that testdata/pages.txtar lists. That file's head says what a sample may be.
type page struct {
	path, text string
	given      string       // declarations that the samples take for granted
	files      []txtar.File // other files of the page's package
}

func listedPages(t *testing.T) (pages []*page) {
	archive, err := txtar.ParseFile("testdata/pages.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range archive.Files {
		if path.Ext(f.Name) == ".md" {
			pages = append(pages, &page{path: f.Name, text: readRepoFile(t, f.Name), given: string(f.Data)})
		} else {
			last := pages[len(pages)-1]
			last.files = append(last.files, f)
		}
	}
	return pages
}

func readRepoFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(repoRoot, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// TestSamples makes a scenario of each page, so that all take one load and one go test.
func TestSamples(t *testing.T) {
	dependOnRuntime(t)
	os.RemoveAll(workDir)
	if !*keep {
		defer os.RemoveAll(workDir)
	}
	var scenarios []*scenario
	for _, p := range listedPages(t) {
		s := &scenario{name: "samples/" + strings.TrimSuffix(path.Base(p.path), ".md"), archive: &txtar.Archive{}}
		for name, content := range p.sources(t, workPath+s.name) {
			writeFile(t, filepath.Join(workDir, s.name, name), content)
		}
		scenarios = append(scenarios, s)
	}
	if err := runScenarios(scenarios); err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		if s.failed {
			s.goOutput = string(s.got[0].Data)
		}
		if s.goOutput != "" {
			t.Errorf("%s (lineN.go is the sample at line N; -keep leaves it in testdata/work):\n%s", s.name, s.goOutput)
		}
	}
}

// sources returns the files of the page's package, by name.
func (p *page) sources(t *testing.T, importPath string) map[string]string {
	c := completer{pkg: "sample", imports: knownImports(t)}
	if strings.Contains(p.text, "\nfunc main() {") {
		c.pkg = "main"
	}
	files := map[string]string{}
	for _, f := range p.files {
		files[f.Name] = string(f.Data)
		if dir := path.Dir(f.Name); dir != "." {
			c.imports[path.Base(dir)] = importPath + "/" + dir
		}
	}
	add := func(name, code string) {
		if testFunction.MatchString(code) {
			name += "_test"
		}
		var err error
		if files[name+".go"], err = c.complete(code); err != nil {
			t.Errorf("%s: %s: %v", p.path, name, err)
			delete(files, name+".go")
		}
	}
	add("given", p.given)
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(p.text, -1) {
		label, code := p.text[at[2]:at[3]], p.text[at[4]:at[5]]
		line := 1 + strings.Count(p.text[:at[0]], "\n")
		switch origin, quoted := strings.CutPrefix(label, "go from="); {
		case quoted && !strings.Contains(words(readRepoFile(t, origin)), words(code)):
			t.Errorf("%s:%d: %s no longer has this sample", p.path, line, origin)
		case label == "go":
			add(fmt.Sprint("line", line), code)
		case label == "text output":
			files["output_test.go"] = "package main\n\nfunc Example() {\nmain()\n/* Output:\n" + code + "*/\n}\n"
		}
	}
	return files
}

func words(code string) string { return strings.Join(strings.Fields(code), " ") }

func knownImports(t *testing.T) map[string]string {
	imports := map[string]string{"redis": "github.com/redis/go-redis/v9"}
	for std := range strings.FieldsSeq("context database/sql errors fmt iter log log/slog net/http net/http/httptest os sync sync/atomic testing time") {
		imports[path.Base(std)] = std
	}
	for _, pattern := range []string{"runtime/*", "runtime/ratelimit/*", "contrib/*"} {
		dirs, err := filepath.Glob(repoRoot + "/" + pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, dir := range dirs {
			imports[filepath.Base(dir)] = modulePath + strings.TrimPrefix(filepath.ToSlash(dir), repoRoot)
		}
	}
	return imports
}

// A completer makes Go files of one page's samples.
type completer struct {
	pkg        string
	imports    map[string]string // paths by package name
	interfaces int
}

func (c *completer) complete(code string) (string, error) {
	if packageClause.MatchString(code) {
		return code, nil
	}
	if _, err := parseDeclarations(code); err == nil {
		return c.file(code)
	}
	if body, err := asFunction(code); err == nil {
		return c.file(body)
	}
	c.interfaces++
	code = fmt.Sprintf("type Methods%d interface {\n%s}\n", c.interfaces, code)
	if bodyDirective.MatchString(code) {
		code = "//redis:store\n" + code
	}
	return c.file(code)
}

const anyPackage = "package p\n"

func parseDeclarations(code string) (*ast.File, error) {
	return parser.ParseFile(token.NewFileSet(), "", anyPackage+code, parser.SkipObjectResolution)
}

// offset turns a position from parseDeclarations into an index of its code.
func offset(pos token.Pos) int { return int(pos) - 1 - len(anyPackage) }

// file adds the package clause, the imports, and a body for each bare signature.
func (c *completer) file(code string) (string, error) {
	f, err := parseDeclarations(code)
	if err != nil {
		return "", fmt.Errorf("want a file, declarations, statements or an interface's methods: %w", err)
	}
	for _, decl := range slices.Backward(f.Decls) {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body == nil {
			code = code[:offset(fn.End())] + ` { panic("sample") }` + code[offset(fn.End()):]
		}
	}
	used := map[string]bool{}
	for node := range ast.Preorder(f) {
		if sel, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := sel.X.(*ast.Ident); ok && c.imports[name.Name] != "" {
				used[fmt.Sprintf("import %q\n", c.imports[name.Name])] = true
			}
		}
	}
	return "package " + c.pkg + "\n" + strings.Join(slices.Sorted(maps.Keys(used)), "") + "\n" + code, nil
}

// asFunction gives each statement a scope within the last one's and uses its
// variables, since samples declare err again and leave results to the reader.
func asFunction(statements string) (string, error) {
	code := "func _() {\n" + statements + "}"
	f, err := parseDeclarations(code)
	if err != nil {
		return "", err
	}
	var body string
	for _, stmt := range slices.Backward(f.Decls[0].(*ast.FuncDecl).Body.List) {
		if assign, ok := stmt.(*ast.AssignStmt); ok && assign.Tok == token.DEFINE {
			for _, left := range assign.Lhs {
				if name := left.(*ast.Ident).Name; name != "_" {
					body = "_ = " + name + "\n" + body
				}
			}
		}
		body = "{\n" + code[offset(stmt.Pos()):offset(stmt.End())] + "\n" + body + "}\n"
	}
	return "func _(ctx context.Context, kit *rediskit.Kit) (err error) {\nif kit != nil " + body + "return err\n}\n", nil
}
