package bloom

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/key"
)

const (
	hashSize = 8
	// maxBits, 128 MiB, keeps 32-bit probes evenly spread and a swap short.
	maxBits = 1 << 30
	// minBits keeps a tiny filter's rate from depending on luck.
	minBits = 1 << 10
)

// geometry is the size of a bitmap and the number of bits that stand for one key.
type geometry struct{ bits, probes uint32 }

func optimalBits(c Config) float64 { return -float64(c.N) * math.Log(c.FP) / (math.Ln2 * math.Ln2) }

func geometryOf(c Config) geometry {
	// An odd size makes a probe depend on all of x, whose low bits repeat soon.
	return geometry{uint32(max(optimalBits(c), minBits)) | 1, uint32(max(math.Round(-math.Log2(c.FP)), 1))}
}

// set sets a hash's bits, as the scripts do. Lua's doubles hold each step exactly.
func (g geometry) set(bitmap []byte, hash uint64) {
	x, y := uint32(hash>>32), uint32(hash)
	for range g.probes {
		bit := x % g.bits
		bitmap[bit/8] |= 0x80 >> (bit % 8)
		x = x*1664525 + y
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// hash reports false for a key that cannot be written down, which is never called absent.
func (f *Filter[K]) hash(k K) (uint64, bool) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = f.appendKey((*buffer)[:0], k)
	return xxhash.Sum64(*buffer), !key.Failed(*buffer)
}

// hashes returns keys in the form that the scripts take.
func (f *Filter[K]) hashes(keys []K) []byte {
	packed := make([]byte, 0, hashSize*len(keys))
	for _, k := range keys {
		if hash, ok := f.hash(k); ok {
			packed = binary.BigEndian.AppendUint64(packed, hash)
		}
	}
	return packed
}
