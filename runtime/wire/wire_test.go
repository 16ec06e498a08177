package wire_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/runtime/wire"
)

func ExampleKey() {
	fmt.Println(wire.Key("{bank}:acct:%s", wire.String("a:{b}*")).In("shop:"))
	fmt.Println(wire.Raw("user:%s", wire.String("a:b")).In("shop:"))
	// Output:
	// shop:{bank}:acct:a%3A%7Bb%7D%2A <nil>
	// user:a:b <nil>
}

func FuzzKeysKeepArgumentsApart(f *testing.F) {
	f.Add("a-b", "c", "a", "b-c")
	f.Add("a:", "{*}", "a", ":{*}")
	f.Add("%2D", "", "-", "")
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		for _, format := range []string{"k:%s:%s", "k%%%s-%s", "%s.x%s"} {
			first, err := wire.Key(format, wire.String(a), wire.String(b)).In("")
			second, _ := wire.Key(format, wire.String(c), wire.String(d)).In("")
			if err != nil || (first == second) != (a == c && b == d) || strings.ContainsAny(first, `{}*?[]\~ `) {
				t.Errorf("%s gives %q and %q: %v", format, first, second, err)
			}
		}
	})
}

func TestBadKeys(t *testing.T) {
	for want, name := range map[string]wire.Name{
		"one %s for each": wire.Key("a:%s"),
		`"a" needs`:       wire.Key("a", wire.Int(1)),
		`"a%" needs`:      wire.Key("a%"),
		"starts with ~":   wire.Key("~lease"),
		"is a list":       wire.Key("%s", wire.List([]int{1}, wire.Int)),
		"cannot encode":   wire.Key("%s", wire.JSON(math.NaN())),
		"nil *int":        wire.Key("%s", wire.Join(wire.Pointer((*int)(nil), wire.Int))),
	} {
		if _, err := name.In("shop:"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAKeyTakesOneAllocation(t *testing.T) {
	id := strings.Repeat("a", 20)
	if n := testing.AllocsPerRun(100, func() { _, _ = wire.Key("acct:%s", wire.String(id)).In("shop:") }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func TestLifetimesRoundUp(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0", 1: "1", time.Second: "1", 1500 * time.Millisecond: "2", -time.Second: "-1"} {
		if got, _ := wire.Seconds(d).Word(); got != want {
			t.Errorf("%v is %s seconds", d, got)
		}
	}
}

func TestNumbersThatDoNotFit(t *testing.T) {
	for i, err := range []error{
		failure(wire.AsInt[int8], int64(128)), failure(wire.AsInt[int64], 1.5), failure(wire.AsInt[int64], "9223372036854775808"),
		failure(wire.AsUint[uint8], int64(-1)), failure(wire.AsFloat[float32], 1e39), failure(wire.AsFloat[float64], ""),
		failure(wire.AsSeconds, int64(math.MaxInt64)), failure(wire.AsString[string], errors.New("ERR nested")),
	} {
		if !errors.Is(err, wire.ErrMismatch) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func failure[T any](decode wire.Decoder[T], value any) error {
	_, err := wire.Value(wire.NewReply("test", value, nil), decode)
	return err
}

// asReply turns what JSON gives into what go-redis does.
func asReply(value any) any {
	switch v := value.(type) {
	case float64:
		if v == float64(int64(v)) {
			return int64(v)
		}
	case []any:
		for i := range v {
			v[i] = asReply(v[i])
		}
	case map[string]any:
		entries := map[any]any{}
		for field, item := range v {
			entries[field] = asReply(item)
		}
		return entries
	}
	return value
}

func FuzzAnyReplyDecodesOrFailsClearly(f *testing.F) {
	for _, seed := range []string{`null`, `"x"`, `1.5`, `[["a"], 1]`, `["a", "1", "b"]`, `{"A_": {"b": true}}`, `[null, [1]]`, `"{}"`} {
		f.Add(seed)
	}
	asStruct := func(value any) (int, error) {
		hash := wire.HashOf(value)
		return wire.Field(&hash, "a", wire.AsInt[int]), hash.Err()
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		if json.Unmarshal([]byte(text), &value) != nil {
			t.Skip()
		}
		value = asReply(value)
		_, _, flagged := wire.Flagged(wire.NewReply("test", value, nil), wire.AsUint[uint8])
		for i, err := range []error{
			flagged, failure(wire.AsBool[bool], value), failure(wire.AsPositive[bool], value), failure(wire.AsUnixMilli, value),
			failure(wire.AsBytes[[]byte], value), failure(wire.AsPointer(asStruct), value),
			failure(wire.OrJSON(wire.AsSlice(wire.AsSlice(wire.AsFloat[float32]))), value),
			failure(wire.AsMap(wire.AsString[string], wire.AsMillis), value),
		} {
			if err != nil && !errors.Is(err, wire.ErrMismatch) && !errors.Is(err, wire.ErrMissing) {
				t.Errorf("decoder %d: %v", i, err)
			}
		}
	})
}
