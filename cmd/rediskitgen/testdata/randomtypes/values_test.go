package random

import (
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// A filler makes values from few, easily confused leaves.
type filler struct {
	*rand.Rand
	// mutation is the number of the choice to change, or 0. Two fillers that
	// differ only in it make values that differ in one place.
	mutation, choices int
	room              int // for pointers and elements
}

func randomValue[T any](seed uint64, mutation int) (v T) {
	f := filler{Rand: rand.New(rand.NewPCG(seed, 1)), mutation: mutation, room: 60}
	f.fill(reflect.ValueOf(&v).Elem())
	return v
}

func pick[T any](f *filler, list ...T) T {
	i := f.IntN(len(list))
	if f.choices++; f.choices == f.mutation {
		i = (i + 1) % len(list)
	}
	return list[i]
}

func (f *filler) text() string {
	return pick(f, "", ",", "a", "a,", "!", "%2C", ")", ":", "#", "\xff", strings.Repeat("é", 100))
}

func (f *filler) time() time.Time {
	return pick(f, time.Time{}, time.Unix(1, 0).UTC(), time.Unix(1, 1).UTC(), time.Unix(-1e10, 0).In(time.FixedZone("X", 60)))
}

func (f *filler) fill(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = f.time()
	case *Stamp:
		*p = Stamp(f.time())
	case *big.Int:
		p.SetString(pick(f, "1", "-1", "123456789012345678901234567890"), 10)
	case *netip.Addr:
		*p = pick(f, netip.Addr{}, netip.MustParseAddr("::1"), netip.MustParseAddr("10.0.0.1"))
	case *any:
		*p = pick[any](f, nil, 1, int64(1), "1", []any{}, []any{f.text()}, map[string]any{"a": []byte{1}})
	default:
		f.fillKind(v)
	}
}

func (f *filler) fillKind(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(f.text())
	case kind == reflect.Bool:
		v.SetBool(pick(f, true, false))
	case v.CanInt():
		v.SetInt(pick[int64](f, 0, 1, -1, 64, math.MinInt64>>(64-v.Type().Bits())))
	case v.CanUint():
		v.SetUint(pick[uint64](f, 0, 1, 128, math.MaxUint64))
	case v.CanFloat():
		v.SetFloat(pick(f, 0, 0.1, -1e30, math.Inf(1)))
	case v.CanComplex():
		v.SetComplex(pick(f, 0, 1, 1i))
	case kind == reflect.Struct || kind == reflect.Array:
		eachPart(v, f.fill)
	default:
		// nil, empty, short, or long enough to be cut from slabs
		if n := pick(f, -1, 0, 1, 1, 2, 12); n >= 0 && f.room > n {
			f.room -= n + 1
			f.fillReference(v, n)
		}
	}
}

func (f *filler) fillReference(v reflect.Value, n int) {
	switch t := v.Type(); v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		f.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, n, n))
		eachPart(v, f.fill)
	default:
		v.Set(reflect.MakeMap(t))
		for range n {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			f.fill(key)
			f.fill(value)
			v.SetMapIndex(key, value)
		}
	}
}

// eachPart visits a struct's fields, the unexported too, or a list's elements.
func eachPart(v reflect.Value, visit func(reflect.Value)) {
	if v.Kind() != reflect.Struct {
		for i := range v.Len() {
			visit(v.Index(i))
		}
		return
	}
	for field, value := range v.Fields() {
		if field.Name != "_" {
			visit(reflect.NewAt(field.Type, unsafe.Pointer(value.UnsafeAddr())).Elem())
		}
	}
}

// wipe zeroes everything that v's owner could change.
func wipe(v reflect.Value) {
	switch v.Addr().Interface().(type) {
	case *time.Time, *Stamp, *netip.Addr:
		return
	}
	switch v.Kind() {
	case reflect.Struct, reflect.Array, reflect.Slice:
		eachPart(v, wipe)
	case reflect.Pointer:
		if !v.IsNil() {
			wipe(v.Elem())
		}
	case reflect.Interface:
		if !v.IsNil() {
			wipeCopy(v.Elem())
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			wipeCopy(value)
		}
		v.Clear()
	}
	v.SetZero()
}

func wipeCopy(v reflect.Value) {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	wipe(copied)
}
