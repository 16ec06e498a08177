package shapegen

import (
	"go/types"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

// GuardStruct makes the file stop compiling when the fields of a named struct change.
func (g *Emitter) GuardStruct(t types.Type) { g.guard(&shape.Shape{Type: t, Kind: shape.Struct}) }
