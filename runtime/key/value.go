package key

import (
	"bytes"
	"encoding"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/rediskitgen/rediskit/internal/keytext"
)

const (
	// MaxDepth is how deeply Value follows a value.
	MaxDepth = 200
	// maxSteps bounds the work on a value whose pointers are shared many times over.
	maxSteps = 250_000
)

// Value appends v by looking at it at run time, in the form that the other
// encoders give. Generated code uses it for maps, recursive types, protobuf
// messages, type parameters and any. If v has no key, Failed reports so.
func Value[T any](b []byte, v T) []byte {
	switch v := any(&v).(type) {
	case *string:
		return String(b, *v)
	case *int64:
		return Int(b, *v)
	case *int:
		return Int(b, *v)
	}
	var w walker
	out := w.value(b, reflect.ValueOf(new(v)).Elem())
	if w.failed {
		return Fail(out[:len(b)])
	}
	return out
}

type walker struct {
	depth, steps int
	// boxed counts the interfaces round the current value. The generator never
	// saw such a value, and its hidden state could be a live connection.
	boxed  int
	failed bool
	byName bool // see Digest
}

// value appends v, which is addressable.
func (w *walker) value(b []byte, v reflect.Value) []byte {
	w.steps++
	if w.failed = w.failed || w.depth >= MaxDepth || w.steps > maxSteps; w.failed {
		return b
	}
	w.depth++
	defer func() { w.depth-- }()
	p := planOf(v.Type())
	return w.secret(b, v, p, p.secret)
}

func (w *walker) secret(b []byte, v reflect.Value, p *plan, secret bool) []byte {
	switch {
	case !secret:
		return w.open(b, v, p)
	case v.Kind() == reflect.String:
		return Secret(b, v.String())
	}
	return Conceal(w.open(b, v, p), len(b))
}

func (w *walker) open(b []byte, v reflect.Value, p *plan) []byte {
	if p.own != nil {
		return p.own(b, v)
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return String(b, v.String())
	case kind == reflect.Bool:
		return Bool(b, v.Bool())
	case v.CanInt():
		return Int(b, v.Int())
	case v.CanUint():
		return Uint(b, v.Uint())
	case kind == reflect.Float32:
		return Float(b, float32(v.Float()))
	case kind == reflect.Float64:
		return Float(b, v.Float())
	case v.CanComplex():
		return Complex(b, v.Complex())
	case kind == reflect.Struct:
		return w.fields(b, v, p)
	case kind == reflect.Array:
		return w.list(b, v)
	}
	return w.reference(b, v)
}

func (w *walker) reference(b []byte, v reflect.Value) []byte {
	if v.IsNil() {
		return Nil(b)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return pointee(w.value(b, v.Elem()), len(b))
	case reflect.Slice:
		return w.list(b, v)
	case reflect.Map:
		return w.entries(b, v)
	case reflect.Interface:
		w.boxed++
		defer func() { w.boxed-- }()
		b = append(append(b, planOf(v.Elem().Type()).name...), '(')
		return append(w.value(b, addressable(v.Elem())), ')')
	default:
		w.failed = true
		return b
	}
}

func (w *walker) list(b []byte, v reflect.Value) []byte {
	if v.Type().Elem() == reflect.TypeFor[byte]() {
		if v.Kind() == reflect.Array {
			return Hex(b, v.Bytes())
		}
		return Bytes(b, v.Bytes())
	}
	start := len(b)
	b = append(b, '(')
	for i := 0; i < v.Len() && !w.failed; i++ {
		b = append(w.value(b, v.Index(i)), ',')
	}
	return Shorten(append(b, ')'), start)
}

// entries appends a map as "(k,v,k,v,)", sorted.
func (w *walker) entries(b []byte, v reflect.Value) []byte {
	entries := make([][]byte, 0, v.Len())
	for k, x := range v.Seq2() {
		entry := append(w.value(nil, addressable(k)), ',')
		start := len(entry)
		if entry = w.value(entry, addressable(x)); k.Kind() == reflect.String && keytext.IsSecretName(k.String()) {
			entry = Conceal(entry, start)
		}
		entries = append(entries, append(entry, ','))
	}
	slices.SortFunc(entries, bytes.Compare)
	start := len(b)
	b = append(b, '(')
	for _, entry := range entries {
		b = append(b, entry...)
	}
	return Shorten(append(b, ')'), start)
}

func (w *walker) fields(b []byte, v reflect.Value, p *plan) []byte {
	w.failed = w.failed || p.hidden && w.boxed > 0
	if w.byName {
		return w.namedFields(b, v, p)
	}
	start := len(b)
	b = append(b, '(')
	for i, f := range p.fields {
		field := exposed(v.Field(f.index))
		if f.optional && field.Len() == 0 {
			continue
		}
		if i > 0 {
			b = append(b, ',')
		}
		if f.secret && !w.failed {
			b = w.secret(b, field, planOf(field.Type()), true)
		} else {
			b = w.value(b, field)
		}
	}
	return Shorten(append(b, ')'), start)
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// exposed lifts reflect's ban on using an unexported field. It is only read.
func exposed(field reflect.Value) reflect.Value {
	if field.CanInterface() {
		return field
	}
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem() //nolint:gosec // see above
}

func timePart(b []byte, v reflect.Value) []byte {
	return Time(b, *v.Addr().Convert(reflect.TypeFor[*time.Time]()).Interface().(*time.Time))
}

func textPart(b []byte, v reflect.Value) []byte {
	return Text(b, v.Addr().Interface().(encoding.TextMarshaler))
}

func binaryPart(b []byte, v reflect.Value) []byte {
	return Binary(b, v.Addr().Interface().(encoding.BinaryMarshaler))
}
