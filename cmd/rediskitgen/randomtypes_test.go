package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// TestRandomTypes makes up Go types, generates their codecs and keys, and has
// testdata/randomtypes check those against random values.
func TestRandomTypes(t *testing.T) {
	seeds := uint64(1)
	if os.Getenv("REDISKIT_LONG") != "" {
		seeds = 12
	}
	s := newService(t, "")
	s.useCheckout()
	if err := os.CopyFS(s.dir, os.DirFS("testdata/randomtypes")); err != nil {
		t.Fatal(err)
	}
	for seed := range seeds {
		source, checks := randomPackage(seed, 40)
		s.write("types.go", source)
		s.write("types_test.go", checks)
		s.run(exitOK, "")
		if out, err := s.exec(nil, "go", "test", "-vet=all", "-ldflags=-s -w"); err != nil {
			t.Fatalf("seed %d: %v\n%s\n%s", seed, err, out, source)
		}
	}
}

// randomPackage returns the source of n types, each the result of one cached
// method and inside the parameter of another, and of the test that checks them.
func randomPackage(seed uint64, n int) (source, checks string) {
	m := typeMaker{Rand: rand.New(rand.NewPCG(seed, 0)), total: n}
	var decls, methods, calls strings.Builder
	for i := range n {
		m.current = i
		fmt.Fprintf(&decls, "type T%d %s\ntype K%[1]d struct{ A, B T%[1]d }\n", i, m.definition())
		fmt.Fprintf(&methods, "\t//redis:cache\n\tGet%d(k K%[1]d) (T%[1]d, error)\n", i)
		fmt.Fprintf(&calls, "\tcheckCodec(t, redisCodecT%d())\n\tcheckKey(t, redisKeyK%[1]d)\n", i)
	}
	source = fmt.Sprintf(`package random

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"time"

	"example.com/svc/foreign"
)

var _ = []any{json.Valid, big.NewInt, netip.Addr{}, time.Now, foreign.Open{}}

%s
type Repo interface {
%s}
`, &decls, &methods)
	return source, fmt.Sprintf("package random\n\nimport \"testing\"\n\nfunc TestTypes(t *testing.T) {\n%s}\n", &calls)
}

type typeMaker struct {
	*rand.Rand
	current, total int
}

var (
	comparableTypes = strings.Fields(`string int int8 uint16 int64 uint64 bool [2]byte [2]string Level struct{} Pair[string,int8]`)
	otherTypes      = strings.Fields(`float32 float64 complex128 rune uintptr []byte Blob []Level [0]int time.Time Stamp time.Duration
		any json.RawMessage *big.Int netip.Addr foreign.Open foreign.Sealed foreign.Page[Level] Tree Ref`)
)

func (m typeMaker) pick(list []string) string { return list[m.IntN(len(list))] }

func (m typeMaker) definition() string {
	switch m.IntN(6) {
	case 0:
		return "[]" + m.any(2, true)
	case 1:
		return "map[" + m.pick(comparableTypes) + "]" + m.any(2, true)
	}
	return m.structure(3, false)
}

func (m typeMaker) structure(depth int, indirect bool) string {
	var fields []string
	for i := range 1 + m.IntN(4) {
		name := m.pick([]string{"F", "f", "Token"})
		fields = append(fields, fmt.Sprintf("%s%d %s", name, i, m.any(depth-1, indirect)))
	}
	if embedded := m.pick([]string{"", "", "", "", "Level", "*Pair[int, string]", "time.Time", "_ int32"}); embedded != "" {
		fields = append(fields, embedded)
	}
	return "struct{ " + strings.Join(fields, "; ") + " }"
}

// any returns a type. Behind a pointer, slice or map it may be a later one, or
// the one being defined.
func (m typeMaker) any(depth int, indirect bool) string {
	switch choice := m.IntN(4 + 3*min(depth, 2)); {
	case choice == 0 && indirect:
		return fmt.Sprint("T", min(m.current+m.IntN(2), m.total-1))
	case choice == 0 && m.current > 0:
		return fmt.Sprint("T", m.IntN(m.current))
	case choice <= 1:
		return m.pick(comparableTypes)
	case choice <= 3:
		return m.pick(otherTypes)
	case choice == 4:
		return "*" + m.any(depth-1, true)
	case choice == 5:
		return "[]" + m.any(depth-1, true)
	case choice == 6:
		return "map[" + m.pick(comparableTypes) + "]" + m.any(depth-1, true)
	case choice == 7:
		return "[2]" + m.any(depth-1, indirect)
	case choice == 8:
		return "Pair[bool, " + m.any(depth-1, false) + "]"
	}
	return m.structure(depth, indirect)
}
