package codec

import "unsafe"

const (
	// soloAllocations is how many allocations a value makes before slabs pay off.
	soloAllocations = 8
	// maxCarved and maxSlab bound, in bytes, a piece and the slab it is cut from.
	maxCarved = 1 << 10
	maxSlab   = 8 << 10
)

// heap cuts the many small slices and pointers of a large value from a few
// slabs. Decoding and cloning a value make the same requests in the same
// order, so measuring a clone gives the size of the decoded value.
type heap struct {
	bytes    int
	requests int
	// unordered is set by the first map whose entries allocate, as they come in no fixed order.
	// Slabs are not used from then on.
	unordered bool
	slabs     *[8]any // each a *slab[T]
}

type slab[T any] struct {
	free []T
	size int
}

// carve accounts for n elements and returns them from a slab, with no spare
// capacity to append into. It returns nil if the caller should allocate them.
func carve[T any](h *heap, n int) []T {
	size := n * sizeOf[T]()
	if h.requests++; h.requests > soloAllocations && !h.unordered && size > 0 && size <= maxCarved {
		if s := slabOf[T](h); s != nil {
			if len(s.free) < n {
				s.size = max(n, min(4*s.size, maxSlab/sizeOf[T]()))
				s.free = make([]T, s.size)
				h.count(s.size * sizeOf[T]())
			}
			piece := s.free[:n:n]
			s.free = s.free[n:]
			return piece
		}
	}
	h.count(size)
	return nil
}

func slabOf[T any](h *heap) *slab[T] {
	if h.slabs == nil {
		h.slabs = new([8]any)
	}
	for i := range h.slabs {
		if h.slabs[i] == nil {
			h.slabs[i] = new(slab[T])
		}
		if s, ok := h.slabs[i].(*slab[T]); ok {
			return s
		}
	}
	return nil
}

// count accounts for one allocation, which Go rounds up to a size class or page.
func (h *heap) count(size int) { h.bytes += size + size/4 + 16 }

// countMap accounts for a map, which has up to 2.3 slots for each entry.
func (h *heap) countMap(entries, entrySize int) {
	const header, slotOverhead = 128, 24
	h.count(header + (8+entries*5/2)*(entrySize+slotOverhead))
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }
