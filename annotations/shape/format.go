package shape

import (
	"go/types"
	"strings"
)

// marshalling names the methods of each Format but Protobuf.
var marshalling = map[Format][2]string{
	Binary: {"MarshalBinary", "UnmarshalBinary"},
	Gob:    {"GobEncode", "GobDecode"},
	Text:   {"MarshalText", "UnmarshalText"},
	JSON:   {"MarshalJSON", "UnmarshalJSON"},
}

// formatOf returns the best Format that t implements both ways. Promoted
// methods do not count: they know nothing of t's other fields.
func formatOf(t types.Type, forKey bool) (Format, bool) {
	if isMessage(t) {
		return Protobuf, true
	}
	formats := []Format{Binary, Gob, Text, JSON}
	if forKey {
		formats = []Format{Text, Binary, JSON}
	}
	for _, format := range formats {
		marshal, unmarshal := methodsOf(t, format)
		if marshal.own && unmarshal.own {
			return format, true
		}
	}
	return 0, false
}

// A method describes how a type comes by a marshalling method.
type method struct {
	exists    bool
	own       bool // not promoted from an embedded field
	onPointer bool // missing from the method set of the type itself
}

func methodsOf(t types.Type, format Format) (marshal, unmarshal method) {
	data := types.NewParam(0, nil, "", types.NewSlice(types.Typ[types.Byte]))
	err := types.NewParam(0, nil, "", types.Universe.Lookup("error").Type())
	return findMethod(t, marshalling[format][0], nil, types.NewTuple(data, err)),
		findMethod(t, marshalling[format][1], types.NewTuple(data), types.NewTuple(err))
}

func findMethod(t types.Type, name string, params, results *types.Tuple) method {
	obj, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
	fn, ok := obj.(*types.Func)
	if !ok || !types.Identical(fn.Type(), types.NewSignatureType(nil, nil, nil, params, results, false)) {
		return method{}
	}
	onValue, _, _ := types.LookupFieldOrMethod(t, false, nil, name)
	return method{exists: true, own: len(index) == 1, onPointer: onValue == nil}
}

// isMessage reports whether *t is a protobuf message.
func isMessage(t types.Type) bool {
	if _, ok := t.Underlying().(*types.Struct); !ok {
		return false
	}
	obj, index, _ := types.LookupFieldOrMethod(t, true, nil, "ProtoReflect")
	fn, ok := obj.(*types.Func)
	return ok && len(index) == 1 && strings.HasSuffix(fn.Signature().Results().String(), "/protoreflect.Message)")
}
