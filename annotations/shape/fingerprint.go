package shape

import (
	"fmt"
	"go/types"
	"reflect"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/tools/go/types/typeutil"
)

// encodingVersion changes when the bytes written for a given type do.
const encodingVersion = 1

// Fingerprint identifies the binary encoding of a list of values. It changes
// when a field is added, removed, renamed, moved or given another type, also
// among the exported fields of a type that marshals itself.
func Fingerprint(shapes ...*Shape) uint64 {
	p := printer{Digest: xxhash.New()}
	p.printf("binary %d", encodingVersion)
	for _, root := range shapes {
		root.Walk(p.node)
	}
	return p.Sum64()
}

type printer struct {
	*xxhash.Digest
	seen typeutil.Map
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format+";", args...) }

func (p *printer) node(s *Shape) {
	p.printf("%d %d %s", s.Kind, s.Format, spelling(s.Type))
	if _, isStruct := s.Type.Underlying().(*types.Struct); !isStruct {
		p.printf("%s", spelling(s.Type.Underlying()))
	}
	for _, f := range s.Fields {
		p.printf("%s %s", f.Name, spelling(f.Shape.Type))
	}
	if s.Kind == Marshaled {
		p.exported(s.Type)
	}
}

// exported prints what t shows to other packages. The rest may differ between
// Go releases, and the output must not.
func (p *printer) exported(t types.Type) {
	if p.seen.Set(t, true) != nil {
		return
	}
	p.printf("%s", spelling(t))
	switch t := t.Underlying().(type) {
	case *types.Struct:
		for i := range t.NumFields() {
			if f := t.Field(i); f.Exported() || reflect.StructTag(t.Tag(i)).Get("protobuf") != "" {
				p.printf("%s %q", f.Name(), t.Tag(i))
				p.printf("%s", spelling(f.Type()))
				p.exported(f.Type())
			}
		}
	case interface{ Elem() types.Type }:
		p.exported(t.Elem())
	}
}

func spelling(t types.Type) string {
	return types.TypeString(types.Unalias(t), (*types.Package).Name)
}
