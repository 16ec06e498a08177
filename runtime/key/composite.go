package key

import (
	"bytes"
	"crypto/rand"
	"encoding"
	"encoding/json"
)

// Pointer appends *p with part, or Nil.
func Pointer[P ~*T, T any](b []byte, p P, part func([]byte, T) []byte) []byte {
	if p == nil {
		return Nil(b)
	}
	return pointee(part(b, *p), len(b))
}

// pointee keeps a pointer to nil, written at b[start:], apart from a nil pointer.
func pointee(b []byte, start int) []byte {
	if len(b) > start && b[start] == '!' {
		return append(b, '#')
	}
	return b
}

// Slice appends the elements of s with part, as "(a,b,)", or Nil.
func Slice[S ~[]T, T any](b []byte, s S, part func([]byte, T) []byte) []byte {
	if s == nil {
		return Nil(b)
	}
	start := len(b)
	b = append(b, '(')
	for _, v := range s {
		b = append(part(b, v), ',')
	}
	return Shorten(append(b, ')'), start)
}

// Text appends what v's MarshalText returns.
func Text(b []byte, v encoding.TextMarshaler) []byte { return marshaled(b, v.MarshalText) }

// Binary appends what v's MarshalBinary returns.
func Binary(b []byte, v encoding.BinaryMarshaler) []byte { return marshaled(b, v.MarshalBinary) }

// JSON appends what v's MarshalJSON returns.
func JSON(b []byte, v json.Marshaler) []byte { return marshaled(b, v.MarshalJSON) }

func marshaled(b []byte, marshal func() ([]byte, error)) []byte {
	data, err := marshal()
	if err != nil {
		return Fail(b)
	}
	return Bytes(b, data)
}

const failureMark = "!!"

// Fail appends a part that no other call gives, for a value that has no key.
func Fail(b []byte) []byte { return append(append(b, failureMark...), rand.Text()...) }

// Failed reports whether b holds the part of a value that turned out to have no
// key: a cycle, a function in an interface, or a marshalling error. Such a part
// is random, so it never meets another.
func Failed(b []byte) bool { return bytes.Contains(b, []byte(failureMark)) }
