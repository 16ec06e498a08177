package shape

import (
	"fmt"
	"go/types"

	"github.com/cespare/xxhash/v2"
)

// encodingVersion changes when the bytes written for a given type do.
const encodingVersion = 1

// Fingerprint identifies the binary encoding of s. It changes when a field is
// added, removed, renamed, moved or given another type.
func (s *Shape) Fingerprint() uint64 {
	hash := xxhash.New()
	fmt.Fprintf(hash, "binary %d;", encodingVersion)
	s.Walk(func(s *Shape) {
		fmt.Fprintf(hash, "%d %d %s;", s.Kind, s.Format, spelling(s.Type))
		if _, isStruct := s.Type.Underlying().(*types.Struct); !isStruct {
			fmt.Fprintf(hash, "%s;", spelling(s.Type.Underlying()))
		}
		for _, f := range s.Fields {
			fmt.Fprintf(hash, "%s %s;", f.Name, spelling(f.Shape.Type))
		}
	})
	return hash.Sum64()
}

// MinSize returns the fewest bytes that a value's encoding takes. Decoders
// check lengths against it before they allocate.
func (s *Shape) MinSize() int {
	switch s.Kind {
	case ByteArray:
		return s.Len()
	case Array:
		return s.Len() * s.Elem.MinSize()
	case Time:
		return 12
	case Struct:
		size := 0
		for _, f := range s.Fields {
			size += f.Shape.MinSize()
		}
		return size
	default:
		return 1
	}
}

func spelling(t types.Type) string {
	return types.TypeString(types.Unalias(t), (*types.Package).Name)
}
