package random

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/key"
)

func checkCodec[T any](t *testing.T, c codec.Codec[T]) {
	for seed := range uint64(30) {
		want := randomValue[T](seed, 0)
		data, err := c.Append(nil, want)
		if err != nil {
			t.Fatalf("%T, value %d: %v", want, seed, err)
		}
		got, err := c.Parse(string(data))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%T, value %d: %v\n got %#v\nwant %#[1]v", want, seed, err, got)
		}
		clone := c.Clone(got)
		if !reflect.DeepEqual(clone, want) {
			t.Fatalf("%T, value %d: the clone differs", want, seed)
		}
		if wipe(reflect.ValueOf(&clone).Elem()); !reflect.DeepEqual(got, want) {
			t.Fatalf("%T, value %d: the clone shares memory", want, seed)
		}
		checkCorruption(t, c, data, rand.New(rand.NewPCG(seed, 2)))
	}
}

func checkCorruption[T any](t *testing.T, c codec.Codec[T], data []byte, random *rand.Rand) {
	if len(data) == 0 {
		return
	}
	if v, err := c.Parse(string(data[:random.IntN(len(data))])); err == nil {
		t.Fatalf("%T: truncated data gave no error", v)
	}
	const rounds = 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range rounds {
		// Often a length, which then claims up to two million elements.
		at, junk := random.IntN(len(data)), []byte{0xff, 0xff, byte(random.IntN(128))}[random.IntN(3):]
		if v, err := c.Parse(string(data[:at]) + string(junk) + string(data[at+1:])); err == nil {
			c.Clone(v)
		}
	}
	runtime.ReadMemStats(&after)
	if used := int(after.TotalAlloc-before.TotalAlloc) / rounds; used > 200*len(data)+16<<10 {
		t.Fatalf("%s: %d corrupt bytes allocate %d", reflect.TypeFor[T](), len(data), used)
	}
}

func checkKey[T any](t *testing.T, part func([]byte, T) []byte) {
	byKey := map[string]T{}
	for seed := range uint64(10) {
		for mutation := range 20 {
			v := randomValue[T](seed, mutation)
			got := string(part(nil, v))
			if other, ok := byKey[got]; ok && !reflect.DeepEqual(v, other) {
				t.Fatalf("one key, %s, for\n%#v\n%#v", got, v, other)
			}
			byKey[got] = v
			if again := string(part([]byte("x:"), randomValue[T](seed, mutation))); again != "x:"+got {
				t.Fatalf("%T: equal values give %s and %s", v, got, again)
			}
			if dynamic := string(key.Value(nil, v)); dynamic != got {
				t.Fatalf("%T: generated code gives %s, and key.Value %s", v, got, dynamic)
			}
			if strings.ContainsAny(got, `:|~{}*?[]\ `) || len(got) > key.MaxPart {
				t.Fatalf("%T: unsafe key %s", v, got)
			}
		}
	}
}
