package cache

import (
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/rediskitgen/rediskit/runtime/codec"
)

// minPacked is the size from which a value costs less to compress than to carry.
const minPacked = 2 << 10

// packed returns the record as Redis is to hold it: compressed, if that saves a quarter of a large value.
func (r record) packed() record {
	if r.form != formValue || len(r.payload) < minPacked {
		return r
	}
	buffer := newBuffer()
	defer recycle(buffer)
	*buffer = s2.Encode((*buffer)[:cap(*buffer)], bytesOf(r.payload))
	if len(*buffer) > len(r.payload)*3/4 {
		return r
	}
	return record{formPacked, string(*buffer)}
}

// unpack undoes packed, and reports false if the payload is corrupt.
func (r *record) unpack() bool {
	if r.form != formPacked {
		return true
	}
	if size, err := s2.DecodedLen(bytesOf(r.payload)); err != nil || size > codec.MaxSize {
		return false
	}
	plain, err := s2.Decode(nil, bytesOf(r.payload))
	*r = record{formValue, unsafe.String(unsafe.SliceData(plain), len(plain))}
	return err == nil
}

// bytesOf lends s to a function that only reads.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
