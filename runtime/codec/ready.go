package codec

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/cespare/xxhash/v2"
)

// String returns a codec that stores a string as it is.
func String() Codec[string] { return StringOf[string]() }

// StringOf is String for a defined string type.
func StringOf[T ~string]() Codec[T] {
	return New(xxhash.Sum64String("string"),
		func(dst []byte, v T) ([]byte, error) { return append(dst, v...), nil },
		func(data string) (T, error) { return T(data), nil },
		nil)
}

// Bytes returns a codec for byte slices, which keeps nil apart from empty.
func Bytes() Codec[[]byte] {
	c := scalar("bytes", (*Encoder).Bytes, (*Decoder).Bytes)
	c.clone = func(v []byte, measure bool) ([]byte, int) {
		c := NewCloner(measure)
		v = CloneSlice(&c, v)
		return v, c.Size()
	}
	return c
}

// Int returns a codec for int.
func Int() Codec[int] { return IntOf[int]() }

// Int64 returns a codec for int64.
func Int64() Codec[int64] { return IntOf[int64]() }

// Uint64 returns a codec for uint64.
func Uint64() Codec[uint64] { return IntOf[uint64]() }

// IntOf returns a codec for any integer type.
func IntOf[T signed | unsigned]() Codec[T] {
	return New(xxhash.Sum64String(reflect.TypeFor[T]().Kind().String()),
		func(dst []byte, v T) ([]byte, error) {
			e := NewEncoder(dst)
			e.Int(int64(v))
			return e.Finish()
		},
		func(data string) (T, error) {
			d := NewDecoder(data)
			v := T(d.Int())
			return v, d.Finish()
		},
		nil)
}

// Bool returns a codec for bool.
func Bool() Codec[bool] { return scalar("bool", (*Encoder).Bool, (*Decoder).Bool) }

// Float64 returns a codec for float64.
func Float64() Codec[float64] { return scalar("float64", (*Encoder).Float64, (*Decoder).Float64) }

// Time returns a codec for a time's instant and zone.
func Time() Codec[time.Time] { return scalar("time", (*Encoder).Time, (*Decoder).Time) }

func scalar[T any](name string, write func(*Encoder, T), read func(*Decoder) T) Codec[T] {
	return New(xxhash.Sum64String(name),
		func(dst []byte, v T) ([]byte, error) {
			e := NewEncoder(dst)
			write(&e, v)
			return e.Finish()
		},
		func(data string) (T, error) {
			d := NewDecoder(data)
			v := read(&d)
			return v, d.Finish()
		},
		nil)
}

// JSON returns a codec that uses encoding/json, and so carries only what that
// does. Its fingerprint follows the fields of T.
func JSON[T any]() Codec[T] {
	return New(Mix(xxhash.Sum64String("json"), Layout[T]()),
		func(dst []byte, v T) ([]byte, error) { return viaJSON.append(dst, &v) },
		func(data string) (v T, err error) {
			err = viaJSON.parse([]byte(data), &v)
			return v, err
		},
		func(v T, measure bool) (T, int) {
			c := NewCloner(measure)
			CloneAs(&c, viaJSON, &v)
			return v, c.Size()
		})
}

var viaJSON = Format{marshal: json.Marshal, unmarshal: json.Unmarshal}
