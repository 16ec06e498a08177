package codec

import (
	"fmt"
	"io"
	"math/bits"
	"reflect"

	"github.com/cespare/xxhash/v2"
)

// Mix folds the fingerprints of inner codecs into that of an outer one.
func Mix(outer uint64, inner ...uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	for _, fingerprint := range inner {
		outer = bits.RotateLeft64(outer*odd, 31) ^ fingerprint
	}
	return outer
}

// Layout returns a fingerprint of T's fields as they are in this build. It
// covers types that marshal themselves, whose changes generated code cannot see.
func Layout[T any]() uint64 {
	hash := xxhash.New()
	describe(hash, reflect.TypeFor[T](), map[reflect.Type]bool{})
	return hash.Sum64()
}

func describe(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	fmt.Fprintf(w, "%s %s;", t, t.Kind())
	if seen[t] || isShared(t) {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			fmt.Fprintf(w, "%s %q ", field.Name, field.Tag)
			describe(w, field.Type, seen)
		}
		fmt.Fprint(w, "}")
	case reflect.Map:
		describe(w, t.Key(), seen)
		describe(w, t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		describe(w, t.Elem(), seen)
	default:
	}
}
