package key

import (
	"encoding"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/internal/keytext"
)

// A plan is what Value needs to know about a type, worked out once.
type plan struct {
	name   []byte // written before a value inside an interface
	secret bool
	own    func([]byte, reflect.Value) []byte // set for a type that is not taken apart
	fields []field
	hidden bool // a struct with unexported state
}

type field struct {
	index    int
	secret   bool
	optional bool // left out when empty
}

var plans sync.Map // reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	p := &plan{name: String(nil, fullName(t)), secret: keytext.IsSecretName(name)}
	if t.Kind() == reflect.Struct {
		p.planFields(t)
	}
	switch pointer := reflect.PointerTo(t); {
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		p.own = timePart
	case !isOpaque(t):
	case implements[encoding.TextMarshaler](pointer) && implements[encoding.TextUnmarshaler](pointer):
		p.own = textPart
	case t.Kind() == reflect.Struct && implements[encoding.BinaryMarshaler](pointer) && implements[encoding.BinaryUnmarshaler](pointer):
		p.own = binaryPart
	}
	plans.Store(t, p)
	return p
}

func (p *plan) planFields(t reflect.Type) {
	state, ok := t.FieldByName("state")
	message := ok && len(state.Index) == 1 && strings.HasPrefix(state.Type.PkgPath(), "google.golang.org/protobuf/")
	var last []field
	for i := range t.NumField() {
		switch f := t.Field(i); {
		case f.Name == "_" || f.Type.Size() == 0:
		case message && (f.Name == "state" || f.Name == "sizeCache"):
		case message && f.Name == "unknownFields":
			last = append(last, field{index: i, secret: true, optional: true})
		default:
			p.fields = append(p.fields, field{index: i, secret: keytext.IsSecretName(f.Name)})
			p.hidden = p.hidden || !f.IsExported() && !message
		}
	}
	p.fields = append(p.fields, last...)
}

// isOpaque reports whether t's own marshalling says more than its layout: t is
// a byte array, such as a UUID, or a struct that shows no field.
func isOpaque(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return t.Kind() == reflect.Array && t.Elem() == reflect.TypeFor[byte]()
	}
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous {
			return false
		}
	}
	return true
}

func implements[I any](t reflect.Type) bool { return t.Implements(reflect.TypeFor[I]()) }

// fullName tells apart types of one name from packages of one name.
func fullName(t reflect.Type) string {
	switch {
	case t.PkgPath() != "":
		return t.PkgPath() + "." + t.Name()
	case t.Kind() == reflect.Pointer:
		return "ptr-" + fullName(t.Elem())
	case t.Kind() == reflect.Slice:
		return "slice-" + fullName(t.Elem())
	}
	return t.String()
}
