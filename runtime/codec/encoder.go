package codec

import (
	"encoding/binary"
	"math"
)

// An Encoder writes the parts of one value for generated code. It remembers
// the first failure, which Finish returns.
type Encoder struct {
	buf   []byte
	start int
	depth int
	err   error
}

// NewEncoder returns an Encoder that appends to dst.
func NewEncoder(dst []byte) Encoder { return Encoder{buf: dst, start: len(dst)} }

// Finish returns the buffer and the first failure.
func (e *Encoder) Finish() ([]byte, error) { return e.buf, e.err }

func (e *Encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// Enter begins a level of a recursive type and reports whether to write it.
// If so, Leave must follow.
func (e *Encoder) Enter() bool {
	if e.depth >= MaxDepth {
		e.fail(ErrTooDeep)
	}
	// Shared pointers can make a small value's encoding exponentially long.
	if !e.fits(0) {
		return false
	}
	e.depth++
	return true
}

// Leave ends the level that Enter began.
func (e *Encoder) Leave() { e.depth-- }

// fits reports whether writing n more bytes can still lead to a result.
func (e *Encoder) fits(n int) bool {
	if n > MaxSize-(len(e.buf)-e.start) {
		e.fail(ErrTooLarge)
	}
	return e.err == nil
}

// Bool writes v.
func (e *Encoder) Bool(v bool) {
	var c byte
	if v {
		c = 1
	}
	e.buf = append(e.buf, c)
}

// Present writes whether a pointer is set, and returns that.
func (e *Encoder) Present(set bool) bool {
	e.Bool(set)
	return set
}

// Uint writes v as a varint.
func (e *Encoder) Uint(v uint64) {
	for v >= 0x80 {
		e.buf = append(e.buf, byte(v)|0x80)
		v >>= 7
	}
	e.buf = append(e.buf, byte(v))
}

// Int writes v as a zigzag varint.
func (e *Encoder) Int(v int64) { e.Uint(uint64(v<<1 ^ v>>63)) }

// Float32 writes the bits of v.
func (e *Encoder) Float32(v float32) {
	e.buf = binary.LittleEndian.AppendUint32(e.buf, math.Float32bits(v))
}

// Float64 writes the bits of v.
func (e *Encoder) Float64(v float64) {
	e.buf = binary.LittleEndian.AppendUint64(e.buf, math.Float64bits(v))
}

// Complex64 writes both halves of v.
func (e *Encoder) Complex64(v complex64) {
	e.Float32(real(v))
	e.Float32(imag(v))
}

// Complex128 writes both halves of v.
func (e *Encoder) Complex128(v complex128) {
	e.Float64(real(v))
	e.Float64(imag(v))
}

// String writes the length and bytes of v.
func (e *Encoder) String(v string) {
	if len(v) >= 0x80 && !e.fits(len(v)) {
		return
	}
	e.Uint(uint64(len(v)))
	e.buf = append(e.buf, v...)
}

// Len writes the length of a slice or map, keeping nil apart from empty, and
// reports whether to write its elements.
func (e *Encoder) Len(n int, isNil bool) bool {
	if isNil {
		e.buf = append(e.buf, 0)
		return false
	}
	e.Uint(uint64(n) + 1)
	return e.fits(n)
}

// Bytes writes v, keeping nil apart from empty.
func (e *Encoder) Bytes(v []byte) {
	if e.Len(len(v), v == nil) {
		e.Array(v)
	}
}

// Array writes the contents of a byte array.
func (e *Encoder) Array(v []byte) { e.buf = append(e.buf, v...) }

// EncodeWith writes v with the codec of a type parameter.
func EncodeWith[T any](e *Encoder, c Codec[T], v T) {
	if e.fits(0) {
		e.framed(c.Append(e.frame(), v))
	}
}

// frameSize is the width of the length before bytes that other code appends.
const frameSize = 4

// frame returns the buffer with room for a length, which framed fills in.
func (e *Encoder) frame() []byte { return append(e.buf, make([]byte, frameSize)...) }

func (e *Encoder) framed(buf []byte, err error) {
	if err != nil {
		e.fail(err)
		return
	}
	binary.LittleEndian.PutUint32(buf[len(e.buf):], uint32(len(buf)-len(e.buf)-frameSize))
	e.buf = buf
}
