// Package codec turns cached values into bytes and back.
//
// rediskitgen writes a Codec for each cached type from the Encoder, Decoder
// and Cloner of this package. JSON, String, Int64 and the other ready-made
// codecs serve caches built by hand and the type parameters of generic
// interfaces.
package codec

import "errors"

const (
	// MaxSize is the largest encoded value, in bytes.
	MaxSize = 8 << 20
	// MaxDepth is how deeply a recursive value may nest.
	MaxDepth = 1000
)

var (
	// ErrCorrupt reports bytes that this codec did not write.
	ErrCorrupt = errors.New("codec: corrupt data")
	// ErrTooDeep reports a value that holds a cycle or nests past MaxDepth.
	ErrTooDeep = errors.New("codec: the value holds a cycle or nests more than 1000 deep")
	// ErrTooLarge reports a value whose encoding exceeds MaxSize.
	ErrTooLarge = errors.New("codec: the value is over 8 MiB")
)

// A Codec encodes, decodes and copies values of type T. It is safe for
// concurrent use.
type Codec[T any] struct {
	fingerprint uint64
	encode      func(dst []byte, v T) ([]byte, error)
	decode      func(data string) (T, error)
	clone       func(v T, measure bool) (T, int)
}

// New builds a Codec. The fingerprint must change whenever the encoding does.
// clone returns a deep copy and, if measure is set, the heap bytes that the
// copy holds; it is nil for a type that assignment copies.
func New[T any](
	fingerprint uint64,
	encode func(dst []byte, v T) ([]byte, error),
	decode func(data string) (T, error),
	clone func(v T, measure bool) (T, int),
) Codec[T] {
	if clone == nil {
		clone = func(v T, _ bool) (T, int) { return v, 0 }
	}
	return Codec[T]{fingerprint, encode, decode, clone}
}

// Append appends the encoding of v to dst. On an error it returns dst.
func (c Codec[T]) Append(dst []byte, v T) ([]byte, error) {
	out, err := c.encode(dst, v)
	if err != nil {
		return dst, err
	}
	if len(out)-len(dst) > MaxSize {
		return dst, ErrTooLarge
	}
	return out, nil
}

// Parse decodes what Append wrote. Strings in the result share data's memory.
// After an error the result has no meaning.
func (c Codec[T]) Parse(data string) (T, error) { return c.decode(data) }

// Clone returns a copy of v, a result of Parse, that shares nothing mutable with it.
func (c Codec[T]) Clone(v T) T {
	v, _ = c.clone(v, false)
	return v
}

// Size returns an upper bound on the heap bytes that v, a result of Parse,
// keeps alive, apart from v itself and the data it was parsed from. A value
// that cannot be copied has a size of at least 1 GiB, so that no tier keeps it.
func (c Codec[T]) Size(v T) int {
	_, size := c.clone(v, true)
	return size
}

// Fingerprint identifies the encoding. Data written under another fingerprint
// must not be parsed.
func (c Codec[T]) Fingerprint() uint64 { return c.fingerprint }

// IsZero reports whether the codec is unset.
func (c Codec[T]) IsZero() bool { return c.encode == nil }
