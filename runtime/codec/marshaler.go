package codec

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

// A Marshaler carries, for generated code, a type whose state is hidden.
type Marshaler[T any] struct {
	Marshal   func(dst []byte, v *T) ([]byte, error)
	Unmarshal func(data []byte, v *T) error
}

// ByBinary returns the Marshaler that uses T's MarshalBinary and UnmarshalBinary.
func ByBinary[T any, P interface {
	*T
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}]() Marshaler[T] {
	return byMethods(P.MarshalBinary, P.UnmarshalBinary)
}

// ByText returns the Marshaler that uses T's MarshalText and UnmarshalText.
func ByText[T any, P interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}]() Marshaler[T] {
	return byMethods(P.MarshalText, P.UnmarshalText)
}

// ByJSON returns the Marshaler that uses T's MarshalJSON and UnmarshalJSON.
func ByJSON[T any, P interface {
	*T
	json.Marshaler
	json.Unmarshaler
}]() Marshaler[T] {
	return byMethods(P.MarshalJSON, P.UnmarshalJSON)
}

func byMethods[T any, P ~*T](marshal func(P) ([]byte, error), unmarshal func(P, []byte) error) Marshaler[T] {
	return Marshaler[T]{
		Marshal: func(dst []byte, v *T) ([]byte, error) {
			data, err := marshal(v)
			return append(dst, data...), err
		},
		Unmarshal: func(data []byte, v *T) error { return unmarshal(v, data) },
	}
}

// Encode writes *v. The zero value is only marked, since many types cannot
// marshal it or bring it back as something else.
func (m Marshaler[T]) Encode(e *Encoder, v *T) {
	if e.Present(!isZero(v)) && e.fits(0) {
		e.framed(m.append(e.frame(), v))
	}
}

// Decode reads into *v, which is zero.
func (m Marshaler[T]) Decode(d *Decoder, v *T) {
	if !d.Bool() {
		return
	}
	if data := d.framed(); d.err == nil {
		if err := m.parse([]byte(data), v); err != nil {
			d.fail(err)
		}
	}
}

// Clone replaces *v by a deep copy.
func (m Marshaler[T]) Clone(c *Cloner, v *T) {
	if isZero(v) {
		return
	}
	data, err := m.append(nil, v)
	fresh := new(T)
	if err != nil || m.parse(data, fresh) != nil {
		c.failed = true
		return
	}
	if c.measure {
		c.heap.count(len(data)) // Unmarshal may keep its input
		c.heap.countReachable(reflect.ValueOf(v).Elem(), map[uintptr]bool{})
	}
	*v = *fresh
}

func (m Marshaler[T]) append(dst []byte, v *T) (out []byte, err error) {
	defer explain[T]("marshal", &err)
	return m.Marshal(dst, v)
}

func (m Marshaler[T]) parse(data []byte, v *T) (err error) {
	defer explain[T]("unmarshal", &err)
	return m.Unmarshal(data, v)
}

// explain names the type in *err. It also turns a panic into an error: other
// packages' decoders need not expect corrupt input.
func explain[T any](verb string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("codec: %s %s: %w", verb, reflect.TypeFor[T](), *err)
	}
}

func isZero[T any](v *T) bool { return reflect.ValueOf(v).Elem().IsZero() }
