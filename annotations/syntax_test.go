package annotations

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
	"time"
)

func TestLinesReadAsTheirCleanForm(t *testing.T) {
	for typed, clean := range map[string]string{
		"//redis:ratelimit":                                 "ratelimit",
		"// redis:ratelimit rate=1/s":                       "ratelimit rate=1/s",
		"//Redis:RateLimit RATE=1/s":                        "ratelimit rate=1/s",
		"//\tredis:ratelimit\trate = 1/s\tby =id wait= 2\r": "ratelimit rate=1/s by=id wait=2",
		"//\u00a0redis:ratelimit\u00a0rate=1/s":             "ratelimit rate=1/s",
		"//redis: ratelimit":                                "ratelimit",
		"// redis: ratelimit":                               "ratelimit",
		"// redis: ratelimit rate=1/s":                      "ratelimit rate=1/s",
		"//redis:ratelimit rate=1/s, by=id":                 "ratelimit rate=1/s by=id",
		"//redis:ratelimit by=id // it's (very) hot":        "ratelimit by=id",
		"//redis:x ok=A, B,C n=1":                           "x ok=A, B,C n=1",
		`//redis:x key="a b // c" if=(a == b) eq= a==b`:     `x key="a b // c" if=(a == b) eq=a==b`,
		"//redis:x Get(a, {B: c}) {{bank}}:{id} a{{b":       "x Get(a, {B: c}) {{bank}}:{id} a{{b",
		"//redis:x url=http://a/b":                          "x url=http://a/b",
	} {
		if l, err := parseLine(Value{typed, 1}); err != nil || l == nil || l.text != clean {
			t.Errorf("%q: got %+v, %v; want %q", typed, l, err, clean)
		}
	}
}

func TestProseIsNoDirective(t *testing.T) {
	for _, prose := range []string{
		"// Redis: see below", "// redis://host", "//redis://host:6379", "// redis:6379", "// redis: nil",
		"// redis:latest is the image", "// Redis: breaker state lives here", "// Redis: it's maxmemory=1gb",
		"// //redis:ratelimit", "//\t//redis:ratelimit", "// see redis:ratelimit", "// redis:7-alpine",
		"// Redis: breaker opens at ratio=50% of the calls",
	} {
		if l, err := parseLine(Value{prose, 1}); l != nil || err != nil {
			t.Errorf("%q: got %+v, %v", prose, l, err)
		}
	}
}

func testLiterals[T comparable](t *testing.T, parse func(string) (T, bool), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, ok := parse(text); !ok || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range append(bad, "", "-1", "NaN", "Inf", "0x10", "1e999", "1,5") {
		if got, ok := parse(text); ok {
			t.Errorf("%q: got %v; want a refusal", text, got)
		}
	}
}

func TestLiterals(t *testing.T) {
	testLiterals(t, ParseDuration, map[string]time.Duration{
		"300": 5 * time.Minute, "0": 0, "1.5s": 1500 * time.Millisecond, "5m": 5 * time.Minute, "7d": 7 * day,
		"1h30m": 90 * time.Minute, "5min": 5 * time.Minute, "2H": 2 * time.Hour, "0.1": 100 * time.Millisecond,
	}, "5M", "5x", "m", "1h30", "300000d", "-5s")
	testLiterals(t, parseRate, map[string]Rate{
		"100/s": {100, time.Second}, "17/30s": {17, 30 * time.Second}, "1e3/min": {1000, time.Minute}, "5/10": {5, 10 * time.Second},
	}, "100", "0/s", "1/0s", "1.5/s", "/s", "1/")
	testLiterals(t, parseInt, map[string]int64{"20": 20, "1e6": 1e6, "10_000": 1e4}, "1.5", "1e30")
	testLiterals(t, parsePercent, map[string]float64{"50%": 0.5, "0.25": 0.25, "100%": 1}, "50", "101%")
	testLiterals(t, parseSize, map[string]int64{"4096": 4096, "512KB": 512 << 10, "64MiB": 64 << 20, "1.5g": 3 << 29, "7b": 7}, "MB", "1PB")
}

func TestDurationsReadBackAsFormatted(t *testing.T) {
	for _, d := range []time.Duration{0, time.Microsecond, 1500 * time.Millisecond, 10 * time.Minute, 70 * time.Minute, day, 90 * day} {
		if got, ok := ParseDuration(FormatDuration(d)); !ok || got != d {
			t.Errorf("%v is written %q, which reads as %v", d, FormatDuration(d), got)
		}
	}
}

// FuzzDirective puts a line in every place, and checks it against real types.
func FuzzDirective(f *testing.F) {
	for _, def := range Definitions() {
		for _, example := range def.Examples {
			f.Add(strings.TrimPrefix(example, "//redis:"))
		}
	}
	f.Add("evict Get(ids...) Repo.Find({Org: &Org{}, ID: result.Org.ID}) tags=a:{u.ID},{{b}}")
	f.Add(`ratelimit by=(u == nil || u.Org.ID > ids[0]) rate = "1/s" // remark`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "\n") || strings.Contains(strings.ToLower(text), "file") {
			t.Skip() // a file= option would read whatever the fuzzer names
		}
		source := strings.ReplaceAll(`package p
			var ErrNotFound error
			type Org struct{ ID int64 }
			@
			type User struct { ID int64; *Org; Name string }
			@
			type Repo interface {
				Get(id int64) (*User, error)
				Find(u User) ([]User, bool)
				@
				Save(u *User, id int64, ids ...int64) (saved *User, err error)
			}`, "@", "//redis:"+text)
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, "p.go", source, parser.ParseComments)
		if err != nil {
			t.Skip()
		}
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Scopes: map[ast.Node]*types.Scope{}}
		pkg, err := new(types.Config).Check("p", fset, []*ast.File{file}, info)
		if err != nil {
			t.Fatal(err)
		}
		plan, diagnostics := Check(Source{Fset: fset, Files: []*ast.File{file}, Types: pkg, Info: info})
		for _, d := range diagnostics {
			if fset.File(d.Pos) == nil || !strings.Contains(d.Message, "; ") {
				t.Errorf("no position or no remedy: %v: %s", fset.Position(d.Pos), d.Message)
			}
		}
		if len(diagnostics) == 0 {
			plan.Explain()
		}
	})
}
