package codec

import "math"

// A Decoder reads the parts of one value for generated code. After a failure
// it yields zero values, and Finish returns the failure.
type Decoder struct {
	data string
	pos  int
	// unclaimed counts the bytes that no allocated element has laid claim to.
	// Checking lengths against the bytes left is not enough: every level of a
	// nested value could claim the same ones.
	unclaimed int
	depth     int
	err       error
	heap      heap
}

// NewDecoder returns a Decoder that reads data.
func NewDecoder(data string) Decoder { return Decoder{data: data, unclaimed: len(data)} }

// Finish returns the first failure. Bytes left over are one.
func (d *Decoder) Finish() error {
	if d.err == nil && d.pos != len(d.data) {
		return ErrCorrupt
	}
	return d.err
}

func (d *Decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.pos = len(d.data)
}

// Enter begins a level of a recursive type and reports whether to read it.
// If so, Leave must follow.
func (d *Decoder) Enter() bool {
	if d.depth >= MaxDepth {
		d.fail(ErrTooDeep)
		return false
	}
	d.depth++
	return true
}

// Leave ends the level that Enter began.
func (d *Decoder) Leave() { d.depth-- }

// take returns the next n bytes, or "" if there are fewer.
func (d *Decoder) take(n uint64) string {
	rest := d.data[d.pos:]
	if n > uint64(len(rest)) {
		d.fail(ErrCorrupt)
		return ""
	}
	d.pos += int(n)
	return rest[:n]
}

// Bool reads a bool.
func (d *Decoder) Bool() bool {
	if i := d.pos; uint(i) < uint(len(d.data)) && d.data[i] <= 1 {
		d.pos++
		return d.data[i] == 1
	}
	d.fail(ErrCorrupt)
	return false
}

// Uint reads an unsigned integer.
func (d *Decoder) Uint() uint64 {
	var v uint64
	data := d.data
	for i, shift := d.pos, uint(0); uint(i) < uint(len(data)) && shift < 64; i, shift = i+1, shift+7 {
		v |= uint64(data[i]&0x7f) << shift
		if data[i] < 0x80 {
			d.pos = i + 1
			return v
		}
	}
	d.fail(ErrCorrupt)
	return 0
}

// Int reads a signed integer.
func (d *Decoder) Int() int64 {
	v := d.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Float32 reads a float32.
func (d *Decoder) Float32() float32 { return math.Float32frombits(uint32At(d.take(4))) }

// Float64 reads a float64.
func (d *Decoder) Float64() float64 { return math.Float64frombits(uint64At(d.take(8))) }

// Complex64 reads a complex64.
func (d *Decoder) Complex64() complex64 { return complex(d.Float32(), d.Float32()) }

// Complex128 reads a complex128.
func (d *Decoder) Complex128() complex128 { return complex(d.Float64(), d.Float64()) }

// String reads a string, which shares the data's memory.
func (d *Decoder) String() string {
	if i, data := d.pos, d.data; uint(i) < uint(len(data)) && data[i] < 0x80 {
		if end := i + 1 + int(data[i]); end <= len(data) {
			d.pos = end
			return data[i+1 : end]
		}
	}
	return d.take(d.Uint())
}

// Bytes reads a byte slice into memory of its own.
func (d *Decoder) Bytes() (v []byte) {
	MakeSlice(d, &v, 1)
	d.Array(v)
	return v
}

// Array fills a byte array.
func (d *Decoder) Array(v []byte) { copy(v, d.take(uint64(len(v)))) }

// claim reserves the least bytes that n elements take, or fails.
func (d *Decoder) claim(n uint64, least int) bool {
	if n > MaxSize || n*uint64(least) > uint64(d.unclaimed) {
		d.fail(ErrCorrupt)
		return false
	}
	d.unclaimed -= int(n) * least
	return true
}

// length reads what Encoder.Len wrote. It reports false for nil.
func (d *Decoder) length(least int) (int, bool) {
	n := d.Uint()
	if n == 0 || !d.claim(n-1, least) {
		return 0, false
	}
	return int(n - 1), true
}

// MakeSlice reads a length, sets *s to a slice to decode into, unless it was
// nil, and returns the length. An element's encoding takes at least least bytes.
func MakeSlice[S ~[]T, T any](d *Decoder, s *S, least int) int {
	n, ok := d.length(least)
	if !ok {
		return 0
	}
	if *s = carve[T](&d.heap, n); *s == nil {
		*s = make(S, n)
	}
	return n
}

// MakeMap is MakeSlice for a map.
func MakeMap[M ~map[K]V, K comparable, V any](d *Decoder, m *M, least int) int {
	n := MakeFlatMap(d, m, least)
	d.heap.unordered = d.heap.unordered || *m != nil
	return n
}

// MakeFlatMap is MakeMap for entries that assignment copies, as CloneMap does.
func MakeFlatMap[M ~map[K]V, K comparable, V any](d *Decoder, m *M, least int) int {
	n, ok := d.length(least)
	if least == 0 && n > 1 { // a key that takes no bytes has one value
		d.fail(ErrCorrupt)
		return 0
	}
	if ok {
		*m = make(M, n)
	}
	return n
}

// Entry returns a zero key and value for the map, to decode into.
func Entry[M ~map[K]V, K comparable, V any](M) (key K, value V) { return key, value }

// MakePointer reads what Encoder.Present wrote and, if the pointer was set,
// points *p at a value to decode into, whose encoding takes at least least bytes.
func MakePointer[P ~*T, T any](d *Decoder, p *P, least int) bool {
	if !d.Bool() || !d.claim(1, least) {
		return false
	}
	if s := carve[T](&d.heap, 1); s != nil {
		*p = &s[0]
	} else {
		*p = new(T)
	}
	return true
}

// DecodeWith reads a value with the codec of a type parameter.
func DecodeWith[T any](d *Decoder, c Codec[T]) (v T) {
	if data := d.framed(); d.err == nil {
		var err error
		if v, err = c.Parse(data); err != nil {
			d.fail(err)
		}
	}
	return v
}

func (d *Decoder) framed() string { return d.take(uint64(uint32At(d.take(frameSize)))) }

func uint32At(s string) uint32 {
	if len(s) < 4 {
		return 0
	}
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func uint64At(s string) uint64 {
	if len(s) < 8 {
		return 0
	}
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
