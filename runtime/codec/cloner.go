package codec

import "maps"

// uncopyable is the size of a value whose copy failed.
const uncopyable = 1 << 30

// A Cloner allocates the parts of one deep copy for generated code, and adds
// up their size.
type Cloner struct {
	heap    heap
	measure bool
	failed  bool
}

// NewCloner returns a Cloner. Unless measure is set, Size leaves out the parts
// that are slow to measure.
func NewCloner(measure bool) Cloner { return Cloner{measure: measure} }

// Size returns an upper bound on the heap bytes of the copy.
func (c *Cloner) Size() int {
	if c.failed {
		return uncopyable
	}
	return c.heap.bytes
}

// CloneSlice returns a shallow copy of s.
func CloneSlice[S ~[]T, T any](c *Cloner, s S) S {
	if s == nil {
		return nil
	}
	if out := carve[T](&c.heap, len(s)); out != nil {
		copy(out, s)
		return out
	}
	out := make(S, len(s))
	copy(out, s)
	return out
}

// ClonePointer returns a pointer to a shallow copy of *p, or nil.
func ClonePointer[P ~*T, T any](c *Cloner, p P) P {
	if p == nil {
		return nil
	}
	if s := carve[T](&c.heap, 1); s != nil {
		s[0] = *p
		return &s[0]
	}
	return new(*p)
}

// CloneMap returns a shallow copy of m.
func CloneMap[M ~map[K]V, K comparable, V any](c *Cloner, m M) M {
	if m != nil {
		c.heap.countMap(len(m), sizeOf[K]()+sizeOf[V]())
	}
	return maps.Clone(m)
}

// ReplaceMap sets *m to an empty map with room for copies of its entries,
// unless it is nil, and returns the original.
func ReplaceMap[M ~map[K]V, K comparable, V any](c *Cloner, m *M) M {
	original := *m
	if original != nil {
		c.heap.unordered = true
		c.heap.countMap(len(original), sizeOf[K]()+sizeOf[V]())
		*m = make(M, len(original))
	}
	return original
}

// CloneWith copies v with the codec of a type parameter.
func CloneWith[T any](c *Cloner, with Codec[T], v T) T {
	v, size := with.clone(v, c.measure)
	c.failed = c.failed || size >= uncopyable
	c.heap.bytes += size
	return v
}
