package codec

import (
	"encoding"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"reflect"
)

// A Format carries, for generated code, a type whose state is hidden, through
// that type's own marshalling.
type Format struct {
	// Both functions take a pointer to the value.
	marshal   func(v any) ([]byte, error)
	unmarshal func(data []byte, v any) error
	// marksZero is set where a zero value is only marked: many types cannot
	// marshal theirs, or bring it back as something else.
	marksZero bool
}

// The formats of the standard library's interfaces.
var (
	BinaryMethods = methods(encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary)
	GobMethods    = methods(gob.GobEncoder.GobEncode, gob.GobDecoder.GobDecode)
	TextMethods   = methods(encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText)
	JSONMethods   = methods(json.Marshaler.MarshalJSON, json.Unmarshaler.UnmarshalJSON)
)

func methods[M, U any](marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) Format {
	return Format{
		marshal:   func(v any) ([]byte, error) { return marshal(v.(M)) },
		unmarshal: func(data []byte, v any) error { return unmarshal(v.(U), data) },
		marksZero: true,
	}
}

// Protobuf returns the Format of protobuf messages, given proto.Marshal and
// proto.Unmarshal. Taking them keeps protobuf out of this module.
func Protobuf[M any](marshal func(M) ([]byte, error), unmarshal func([]byte, M) error) Format {
	return Format{
		marshal:   func(v any) ([]byte, error) { return marshal(v.(M)) },
		unmarshal: func(data []byte, v any) error { return unmarshal(data, v.(M)) },
	}
}

// EncodeAs writes *v in format f.
func EncodeAs[T any](e *Encoder, f Format, v *T) {
	if e.Present(!f.skips(v)) && e.fits(0) {
		e.framed(f.append(e.frame(), v))
	}
}

// DecodeAs reads into *v, which is zero.
func DecodeAs[T any](d *Decoder, f Format, v *T) {
	if !d.Bool() {
		return
	}
	if data := d.framed(); d.err == nil {
		if err := f.parse([]byte(data), v); err != nil {
			d.fail(err)
		}
	}
}

// CloneAs replaces *v by a deep copy.
func CloneAs[T any](c *Cloner, f Format, v *T) {
	if f.skips(v) {
		return
	}
	data, err := f.append(nil, v)
	fresh := new(T)
	if err != nil || f.parse(data, fresh) != nil {
		c.failed = true
		return
	}
	if c.measure {
		c.heap.count(len(data)) // the value may point into its input
		c.heap.countReachable(reflect.ValueOf(v).Elem(), map[uintptr]bool{})
	}
	*v = *fresh
}

func (f Format) skips(v any) bool { return f.marksZero && reflect.ValueOf(v).Elem().IsZero() }

func (f Format) append(dst []byte, v any) (_ []byte, err error) {
	defer explain("marshal", v, &err)
	data, err := f.marshal(v)
	return append(dst, data...), err
}

func (f Format) parse(data []byte, v any) (err error) {
	defer explain("unmarshal", v, &err)
	return f.unmarshal(data, v)
}

// explain names the type in *err. It also turns a panic into an error: other
// packages' decoders need not expect corrupt input.
func explain(verb string, v any, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("codec: %s %s: %w", verb, reflect.TypeOf(v).Elem(), *err)
	}
}
