package shape_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"testing"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

var (
	fset    = token.NewFileSet()
	imports = importer.ForCompiler(fset, "gc", nil)
)

// declare type-checks declarations that include a type T, and returns it.
func declare(t *testing.T, decls string) (types.Type, *types.Package) {
	t.Helper()
	const header = `package p
import ("encoding/json"; "io"; "math/big"; "net/netip"; "net/url"; "sync"; "time")
var _ = []any{json.Valid, io.EOF, big.NewInt, netip.Addr{}, url.Parse, sync.NewCond, time.Now}
`
	file, err := parser.ParseFile(fset, "p.go", header+decls, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := (&types.Config{Importer: imports}).Check("example.com/p", fset, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return pkg.Scope().Lookup("T").Type(), pkg
}

func checkAll(t *testing.T, check func(types.Type, *types.Package) error, cases map[string]string) {
	t.Helper()
	for decls, want := range cases {
		if want == "" {
			want = "<nil>"
		}
		if got := fmt.Sprint(check(declare(t, decls))); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", decls, got, want)
		}
	}
}

func TestValue(t *testing.T) {
	checkAll(t, func(t types.Type, pkg *types.Package) error { _, err := shape.Value(t, pkg); return err }, map[string]string{
		`type T struct{ a int; B *T; C map[string][]T; D any; _ func(); _ [0]func() }`: "",
		`type T struct{ A big.Int; B *url.URL; C netip.Addr; D time.Time }`:            "",
		`type T struct{ Items []struct{ Done chan int } }`:                             "T.Items[].Done is a channel",
		`type T map[string]func()`:                                                     "T[] is a function",
		`type T struct{ Body io.Reader }`:                                              "T.Body is an interface (io.Reader)",
		`type T struct{ Err error }`:                                                   "T.Err is an interface (error)",
		`type T map[*int]bool`:                                                         "T is a map whose keys hold pointers, which a copy could not look up",
		`type T struct{ mu sync.Mutex }`:                                               "T.mu has type sync.Mutex, which hides the field mu and has no binary, text or JSON marshalling of its own",
		`type T big.Int`:                                                               "T has type T, which hides the field neg and has no binary, text or JSON marshalling of its own",
	})
}

func TestKey(t *testing.T) {
	checkAll(t, func(t types.Type, pkg *types.Package) error { _, err := shape.Key("q", t, pkg); return err }, map[string]string{
		`type T struct{ And []T; In map[string]any; At *time.Time; N *big.Int }`: "",
		`type T struct{ And []T; Match func() bool }`:                            "q.Match is a function",
		`type T map[string]io.Reader`:                                            "q[] is an interface (io.Reader)",
	})
}

func TestCheckDurable(t *testing.T) {
	checkAll(t, func(t types.Type, _ *types.Package) error { return shape.CheckDurable("", t, "In.skipped") }, map[string]string{
		`type T struct{ A *T; B map[int][]json.RawMessage; C time.Time; D *big.Int; E json.RawMessage; base }; type base struct{ ID int }`: "",
		`type T struct{ In in }; type in struct{ skipped int }`:                                                                            "",
		`type T struct{ In, Out in }; type in struct{ skipped int }`:                                                                       "T.Out.skipped is unexported, so JSON drops it",
		"type T struct{ A int `json:\"-\"` }":                                                                                              `T.A is tagged json:"-", so JSON drops it`,
		`type T struct{ ID int; Base }; type Base struct{ ID int }`:                                                                        `T.Base.ID shares the JSON name "ID" with T.ID, so JSON drops at least one of them`,
		`type T struct{ time.Time; Note string }`:                                                                                          "T takes MarshalJSON from an embedded field, so JSON drops its other fields",
		`type T struct{ N big.Int }`:                                                                                                       "T.N is not a pointer, so JSON would not call its MarshalJSON",
		`type T struct{ V any }`:                                                                                                           "T.V is an interface (any), whose concrete type JSON forgets",
		`type T struct{ M map[string]any }`:                                                                                                "T.M[] is an any and not a json.RawMessage, so JSON would bring an int64 back as a rounded float64",
		`type T map[float64]int`:                                                                                                           "T has keys of type float64, which JSON cannot carry",
		`type T []complex128`:                                                                                                              "T[] has type complex128, which JSON cannot carry",
		`type T struct{ *base }; type base struct{ ID int }`:                                                                               "T.base is unexported, so JSON drops it",
		`type T int; func (T) MarshalText() ([]byte, error) { return nil, nil }`:                                                           "T has MarshalText but no UnmarshalText, so JSON cannot bring it back",
	})
}

func TestFingerprintFollowsEveryChange(t *testing.T) {
	seen := map[uint64]string{}
	for _, decls := range []string{
		`type T struct{ A, B int; U U }; type U struct{ N N }; type N int`,
		`type T struct{ B, A int; U U }; type U struct{ N N }; type N int`,
		`type T struct{ A, C int; U U }; type U struct{ N N }; type N int`,
		`type T struct{ A, B int; U *U }; type U struct{ N N }; type N int`,
		`type T struct{ A, B int; U U }; type U struct{ N N; x bool }; type N int`,
		`type T struct{ A, B int; U U }; type U struct{ N N }; type N uint`,
	} {
		s, err := shape.Value(declare(t, decls))
		if err != nil {
			t.Fatal(err)
		}
		if other, ok := seen[s.Fingerprint()]; ok {
			t.Errorf("one fingerprint for\n%s\n%s", decls, other)
		}
		seen[s.Fingerprint()] = decls
	}
}
