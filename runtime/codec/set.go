package codec

// The setters convert what a Decoder read to a field's type, which generated
// code may be unable to name.

type signed interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64
}

type unsigned interface {
	~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// SetBool sets *p to v.
func SetBool[T ~bool](p *T, v bool) { *p = T(v) }

// SetInt sets *p to v.
func SetInt[T signed](p *T, v int64) { *p = T(v) }

// SetUint sets *p to v.
func SetUint[T unsigned](p *T, v uint64) { *p = T(v) }

// SetFloat32 sets *p to v.
func SetFloat32[T ~float32](p *T, v float32) { *p = T(v) }

// SetFloat64 sets *p to v.
func SetFloat64[T ~float64](p *T, v float64) { *p = T(v) }

// SetComplex64 sets *p to v.
func SetComplex64[T ~complex64](p *T, v complex64) { *p = T(v) }

// SetComplex128 sets *p to v.
func SetComplex128[T ~complex128](p *T, v complex128) { *p = T(v) }

// SetString sets *p to v.
func SetString[T ~string](p *T, v string) { *p = T(v) }
