package codec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/rediskitgen/rediskit/runtime/codec"
)

func ExampleJSON() {
	type user struct{ Name string }
	c := codec.JSON[*user]()
	data, _ := c.Append(nil, &user{Name: "Ann"})
	u, _ := c.Parse(string(data))
	fmt.Println(string(data), u.Name)
	// Output: {"Name":"Ann"} Ann
}

// anyCodec is what rediskitgen writes for a result of type any.
var anyCodec = codec.New(1,
	func(dst []byte, v any) ([]byte, error) {
		e := codec.NewEncoder(dst)
		e.Any(v)
		return e.Finish()
	},
	func(data string) (any, error) {
		d := codec.NewDecoder(data)
		v := d.Any()
		return v, d.Finish()
	},
	func(v any, measure bool) (any, int) {
		c := codec.NewCloner(measure)
		v = c.Any(v)
		return v, c.Size()
	})

func roundTrip[T any](t *testing.T, c codec.Codec[T], v T) T {
	t.Helper()
	data, err := c.Append([]byte("head"), v)
	if err != nil {
		t.Fatal(err)
	}
	got, err := c.Parse(strings.TrimPrefix(string(data), "head"))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func checkEqual[T any](t *testing.T, c codec.Codec[T], values ...T) {
	t.Helper()
	for _, v := range values {
		if got := roundTrip(t, c, v); !reflect.DeepEqual(got, v) || !reflect.DeepEqual(c.Clone(got), v) {
			t.Errorf("got %#v, want %#v", got, v)
		}
	}
}

var jsonLike = []any{
	nil, true, "é", strings.Repeat("long", 100), 1.5, float32(2.5), -1, int8(-2), int16(3), int32(4), int64(math.MinInt64),
	uint(1), uint8(2), uint16(3), uint32(4), uint64(math.MaxUint64), json.Number("1e400"), time.Time{},
	[]byte(nil), []byte{}, json.RawMessage("{}"), []any(nil), []any{}, []string{"a"}, map[string]any(nil),
	map[string]string{"a": "b"}, []map[string]any{nil, {"a": []any{map[string]any{}}}},
}

func TestReadyMadeCodecs(t *testing.T) {
	checkEqual(t, codec.String(), "", "\xff")
	checkEqual(t, codec.Bytes(), nil, []byte{}, []byte{0})
	checkEqual(t, codec.Int64(), 0, math.MinInt64, math.MaxInt64)
	checkEqual(t, codec.Int(), -1)
	checkEqual(t, codec.Uint64(), math.MaxUint64)
	checkEqual(t, codec.Bool(), true, false)
	checkEqual(t, codec.Float64(), math.Inf(-1), 0.1)
	checkEqual(t, codec.JSON[map[string]*big.Int](), map[string]*big.Int{"a": big.NewInt(7)})
	checkEqual(t, anyCodec, append(jsonLike, jsonLike)...)
	if !(codec.Codec[int]{}).IsZero() || codec.Int().IsZero() {
		t.Error("IsZero is wrong")
	}
}

func TestTimeKeepsInstantAndZone(t *testing.T) {
	york, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for _, zone := range []*time.Location{time.UTC, time.Local, york, time.FixedZone("", 19800), time.FixedZone("EST", 1)} {
		for _, at := range []time.Time{{}, time.Unix(1700000000, 999999999), time.Date(-40000, 1, 1, 0, 0, 0, 0, time.UTC)} {
			want := at.In(zone)
			got := roundTrip(t, codec.Time(), want)
			// Half a year on, a zone that became a fixed offset would show.
			if got.String() != want.String() || got.Location().String() != zone.String() ||
				!got.AddDate(0, 6, 0).Equal(want.AddDate(0, 6, 0)) {
				t.Errorf("got %v in %v, want %v in %v", got, got.Location(), want, zone)
			}
		}
	}
	if now := time.Now(); roundTrip(t, codec.Time(), now) != now.Round(0) {
		t.Error("a local time is not identical")
	}
}

func TestRefusals(t *testing.T) {
	cycle := map[string]any{}
	cycle["a"], cycle["b"] = cycle, cycle
	var shared any
	for range 100 {
		shared = []any{shared, shared}
	}
	for want, v := range map[string]any{
		codec.ErrTooDeep.Error():  cycle,
		codec.ErrTooLarge.Error(): shared,
		"over 8 MiB":              make([]byte, codec.MaxSize),
		"holds a struct {}":       []any{struct{}{}},
	} {
		if data, err := anyCodec.Append([]byte("head"), v); err == nil || !strings.Contains(err.Error(), want) || string(data) != "head" {
			t.Errorf("got %d bytes and %v, want %s", len(data), err, want)
		}
	}
	list, _ := anyCodec.Append(nil, []any{nil})
	if _, err := anyCodec.Parse(strings.Repeat(string(list[:2]), 1e6)); !errors.Is(err, codec.ErrTooDeep) {
		t.Errorf("deep data gives %v", err)
	}
}

func TestJSONFingerprintFollowsFields(t *testing.T) {
	first := func() uint64 {
		type user struct{ Friends []struct{ ID int } }
		return codec.JSON[user]().Fingerprint()
	}
	type user struct{ Friends []struct{ ID, Age int } }
	if again := first(); again != first() || again == codec.JSON[user]().Fingerprint() {
		t.Error("the fingerprint does not follow the type")
	}
}

type oneWay struct{ N int }

func (*oneWay) MarshalJSON() ([]byte, error) { panic("no") }

func TestValueThatCannotBeCopiedIsNeverKept(t *testing.T) {
	c := codec.JSON[*oneWay]()
	if _, err := c.Append(nil, &oneWay{}); err == nil {
		t.Error("a panic while marshalling gave no error")
	}
	if size := c.Size(&oneWay{}); size < 1<<30 {
		t.Errorf("size %d", size)
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestSizeIsNoUnderestimate(t *testing.T) {
	lists, object := make([]any, 300), map[string]any{}
	for i := range lists {
		lists[i] = make([]string, i%40)
		object[fmt.Sprint(i)] = []any{float64(i), "x"}
	}
	for name, v := range map[string]any{"lists": lists, "object": object, "mixed": jsonLike} {
		checkSize(t, name, anyCodec, v)
		checkSize(t, name+" as JSON", codec.JSON[any](), any(map[string]any{"v": lists, "w": object}))
	}
}

func checkSize(t *testing.T, name string, c codec.Codec[any], v any) {
	t.Helper()
	encoded, err := c.Append(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	data, kept := string(encoded), make([]any, 20)
	before := liveHeap()
	for i := range kept {
		kept[i], _ = c.Parse(data)
	}
	if held, size := (liveHeap()-before)/len(kept), c.Size(kept[0]); size < held || size > 5*held+4096 {
		t.Errorf("%s: Size is %d for %d bytes", name, size, held)
	}
}

func TestAppendingToACarvedSliceLeavesItsNeighbour(t *testing.T) {
	lists := make([]any, 100)
	for i := range lists {
		lists[i] = []string{"a"}
	}
	parsed := roundTrip(t, anyCodec, any(lists))
	for _, v := range []any{parsed, anyCodec.Clone(parsed)} {
		for _, list := range v.([]any) {
			_ = append(list.([]string), "b")
		}
		if !reflect.DeepEqual(v, any(lists)) {
			t.Error("an append reached another slice")
		}
	}
}

func TestSizeCountsTheSlabsThatFollowAFlatMap(t *testing.T) {
	const lists = 14 // the last begins a slab, most of which stays free
	e := codec.NewEncoder(nil)
	e.Len(0, false)
	for range lists {
		e.Len(100, false)
	}
	encoded, _ := e.Finish()
	var counts map[int]int
	var parsed [lists][]int64
	d := codec.NewDecoder(string(encoded))
	codec.MakeFlatMap(&d, &counts, 2)
	for i := range parsed {
		codec.MakeSlice(&d, &parsed[i], 0)
	}
	c := codec.NewCloner(true)
	codec.CloneMap(&c, counts)
	for _, list := range parsed {
		codec.CloneSlice(&c, list)
	}
	// Eight lists on their own, and slabs of 1, 4 and 10.
	if held := (8 + 1 + 4 + 10) * 800; c.Size() < held {
		t.Errorf("Size is %d for %d bytes", c.Size(), held)
	}
}
