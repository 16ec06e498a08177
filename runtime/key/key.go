// Package key writes Go values as parts of Redis keys.
//
// Each encoder appends one part to a buffer, writes no separator, and
// allocates only if the buffer must grow. Different values of one type give
// different parts. No part holds white space, a control byte, invalid UTF-8 or
// any of
//
//	: | ~ { } * ? [ ] \
//
// so parts joined by ':' cannot run into each other, choose a Cluster slot or
// act as a pattern.
package key

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"
	"unsafe"
)

// MaxPart is the longest part, in bytes, that stays readable. A longer one is
// replaced by its SHA-256.
const MaxPart = 128

// String appends s with its special bytes escaped as %XX. If that is longer
// than MaxPart, it appends what Secret does.
func String[T ~string](b []byte, s T) []byte {
	if len(s) <= MaxPart {
		escaped := Escape(b, s)
		if len(escaped)-len(b) <= MaxPart {
			return escaped
		}
		b = escaped[:len(b)]
	}
	return Secret(b, s)
}

// Secret appends '#' and the SHA-256 of s in hexadecimal.
func Secret[T ~string](b []byte, s T) []byte {
	// The hash only reads its input, so s need not be copied.
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(string(s)), len(s))) //nolint:gosec // see above
	return hex.AppendEncode(append(b, '#'), sum[:])
}

// Bytes appends p as String would. A nil slice is written as Nil.
func Bytes[T ~[]byte](b []byte, p T) []byte {
	if p == nil {
		return Nil(b)
	}
	return String(b, unsafe.String(unsafe.SliceData(p), len(p))) //nolint:gosec // String keeps no reference
}

// Hex appends p in hexadecimal, which suits digests and binary ids.
func Hex(b, p []byte) []byte {
	return Shorten(hex.AppendEncode(b, p), len(b))
}

// Int appends n in decimal.
func Int[T ~int | ~int8 | ~int16 | ~int32 | ~int64](b []byte, n T) []byte {
	return strconv.AppendInt(b, int64(n), 10)
}

// Uint appends n in decimal.
func Uint[T ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](b []byte, n T) []byte {
	return strconv.AppendUint(b, uint64(n), 10)
}

// Bool appends "true" or "false".
func Bool[T ~bool](b []byte, v T) []byte {
	return strconv.AppendBool(b, bool(v))
}

// Float appends the shortest decimal that identifies f. Zero and negative
// zero, which Go holds equal, give one part.
func Float[T ~float32 | ~float64](b []byte, f T) []byte {
	if f == 0 {
		return append(b, '0')
	}
	return strconv.AppendFloat(b, float64(f), 'g', -1, 8*int(unsafe.Sizeof(f)))
}

// Complex appends c as "(real,imaginary)".
func Complex[T ~complex64 | ~complex128](b []byte, c T) []byte {
	b = Float(append(b, '('), real(complex128(c)))
	b = Float(append(b, ','), imag(complex128(c)))
	return append(b, ')')
}

// Time appends t's instant and zone, such as "20240229T130000+010000@Europe/Berlin".
// One instant in two zones gives two parts, since its date may differ.
func Time(b []byte, t time.Time) []byte {
	b = t.AppendFormat(b, "20060102T150405.999999999Z070000")
	if name := t.Location().String(); name != "UTC" && name != "Local" && name != "" {
		b = String(append(b, '@'), name)
	}
	return b
}

// Nil appends the part that stands for a nil pointer, slice or map.
func Nil(b []byte) []byte {
	return append(b, '!')
}

// Shorten conceals b[start:] if it is longer than MaxPart.
func Shorten(b []byte, start int) []byte {
	if len(b)-start <= MaxPart {
		return b
	}
	return Conceal(b, start)
}

// Conceal replaces b[start:], a part already written, by "##" and its SHA-256.
func Conceal(b []byte, start int) []byte {
	if Failed(b[start:]) {
		return Fail(b[:start])
	}
	sum := sha256.Sum256(b[start:])
	return hex.AppendEncode(append(b[:start], "##"...), sum[:])
}
