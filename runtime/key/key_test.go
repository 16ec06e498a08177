package key_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode"
	"unicode/utf8"

	"github.com/rediskitgen/rediskit/runtime/key"
)

func Example() {
	b := key.Int([]byte("user:"), 42)
	b = key.String(append(b, ':'), "a b:c")
	fmt.Println(string(b))
	// Output: user:42:a%20b%3Ac
}

func sum(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

type (
	login struct {
		user     string
		Password string
	}
	apiToken string
	node     struct{ Left, Right *node }
)

// Other builds evict by these parts, so they must never change.
func TestLayout(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	noon := time.Date(2024, 2, 29, 12, 0, 0, 5, time.UTC)
	long := strings.Repeat("x", key.MaxPart+1)
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{key.String(nil, "ann@example.com"), "ann@example.com"},
		{key.String(nil, "Zoë/東京"), "Zoë/東京"},
		{key.String(nil, ":|~{}*?[]\\% \n\x00\xff\u00a0"), "%3A%7C%7E%7B%7D%2A%3F%5B%5D%5C%25%20%0A%00%FF%C2%A0"},
		{key.String(nil, long[1:]), long[1:]},
		{key.String(nil, long), "#" + sum(long)},
		{key.String(nil, strings.Repeat(" ", 50)), "#" + sum(strings.Repeat(" ", 50))},
		{key.Secret(nil, "hunter2"), "#" + sum("hunter2")},
		{key.Bytes(nil, []byte(nil)), "!"},
		{key.Bytes(nil, []byte("a!")), "a%21"},
		{key.Hex(nil, []byte{1, 0xab}), "01ab"},
		{key.Int(nil, math.MinInt64), "-9223372036854775808"},
		{key.Uint(nil, uint64(math.MaxUint64)), "18446744073709551615"},
		{key.Float(nil, float32(0.1)), "0.1"},
		{key.Float(nil, math.Copysign(0, -1)), "0"},
		{key.Complex(nil, 1-2i), "(1,-2)"},
		{key.Time(nil, noon), "20240229T120000.000000005Z"},
		{key.Time(nil, noon.In(berlin)), "20240229T130000.000000005+010000@Europe/Berlin"},
		{key.Slice(nil, []string{"a,b", ""}, key.String), "(a%2Cb,,)"},
		{key.Pointer(nil, new([]byte(nil)), key.Bytes), "!#"},
		{key.Without(key.String([]byte("a-"), "b-c-"), 2, '-'), "a-b%2Dc%2D"},
		{key.Value(nil, map[string]int{"b": 2, "a": 1}), "(a,1,b,2,)"},
		{key.Value(nil, map[string]string{"token": "x"}), "(token,##" + sum("x") + ",)"},
		{key.Value(nil, []any{1, int64(1), "1", nil}), "(int(1),int64(1),string(1),!,)"},
		{key.Value(nil, login{"ann", "x"}), "(ann,#" + sum("x") + ")"},
		{key.Value(nil, apiToken("x")), "#" + sum("x")},
		{key.Value(nil, node{Left: &node{}}), "((!,!),!)"},
		{key.Value(nil, struct{ at time.Time }{noon}), "(20240229T120000.000000005Z)"},
		{key.Value(nil, big.NewInt(-5)), "-5"},
		{key.Value(nil, netip.MustParseAddr("::1")), "%3A%3A1"},
	} {
		if string(c.got) != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestValuesWithoutAKeyNeverMeet(t *testing.T) {
	cycle := &node{}
	cycle.Left, cycle.Right = cycle, cycle
	shared := &node{}
	for range 60 {
		shared = &node{shared, shared}
	}
	for name, v := range map[string]any{"cycle": cycle, "shared": shared, "func": func() {}, "hidden state": login{}} {
		first, second := key.Value([]byte("p:"), v), key.Value([]byte("p:"), v)
		if !key.Failed(first) || string(first) == string(second) || !strings.HasPrefix(string(first), "p:") {
			t.Errorf("%s: got %s and %s", name, first, second)
		}
		if !key.Failed(key.Conceal(first, 2)) {
			t.Errorf("%s: hashing hid the failure", name)
		}
	}
	if key.Failed(key.Value(nil, []*string{nil, nil, new("!!")})) {
		t.Error("a good key reads as failed")
	}
}

func TestEncodersDoNotAllocate(t *testing.T) {
	b, long, now := make([]byte, 0, 1024), strings.Repeat("x", 500), time.Now().UTC()
	ids := []int64{1, 2}
	allocs := testing.AllocsPerRun(10, func() {
		b := key.Secret(key.String(key.String(b, "a b é"), long), long)
		b = key.Time(key.Float(key.Int(b, 7), 1.5), now)
		key.Conceal(key.Slice(key.Value(b, "id"), ids, key.Int), len(b))
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"", "a:b", "%41", "{x}", "\xff\xfe", "é\u2028\ufffd", "a+b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		part := string(key.Escape(nil, s))
		if strings.ContainsAny(part, `:|~{}*?[]\`) || !utf8.ValidString(part) ||
			strings.ContainsFunc(part, unicode.IsSpace) || strings.ContainsFunc(part, unicode.IsControl) {
			t.Errorf("%q gives the unsafe part %q", s, part)
		}
		if back, err := key.Unescape(part); back != s || err != nil {
			t.Errorf("%q comes back as %q, %v", s, back, err)
		}
	})
}
