package readmodel

import (
	"encoding"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// Value is one column of a row, as a database writes it in text.
type Value struct {
	// Text is the value. For a binary column it is the bytes themselves.
	Text string
	// Zone is the zone of a date or time whose text names none. Nil means UTC.
	Zone *time.Location
	// Null stands for SQL's NULL.
	Null bool
	// Unchanged marks a column that the log leaves out of an update.
	Unchanged bool
}

// Kind says how values of type V are written as text and read back.
type Kind[V any] struct {
	name     string
	nullable bool // the zero V stands for NULL
	format   func(b []byte, v *V) ([]byte, error)
	parse    func(text Value, v *V) error
	digits   func(b []byte, v V) []byte // appends v as a version, if it can be one
}

// errNull is how format says that a value has no text.
var errNull = errors.New("NULL")

// Int is the Kind of signed integers.
func Int[V ~int | ~int8 | ~int16 | ~int32 | ~int64]() Kind[V] {
	return Kind[V]{
		name:   "int",
		format: func(b []byte, v *V) ([]byte, error) { return strconv.AppendInt(b, int64(*v), 10), nil },
		parse: func(text Value, v *V) error {
			n, err := strconv.ParseInt(text.Text, 10, 8*int(unsafe.Sizeof(*v)))
			*v = V(n)
			return err
		},
		digits: func(b []byte, v V) []byte { return appendVersion(b, v >= 0, uint64(v)) },
	}
}

// Uint is the Kind of unsigned integers.
func Uint[V ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64]() Kind[V] {
	return Kind[V]{
		name:   "int",
		format: func(b []byte, v *V) ([]byte, error) { return strconv.AppendUint(b, uint64(*v), 10), nil },
		parse: func(text Value, v *V) error {
			n, err := strconv.ParseUint(text.Text, 10, 8*int(unsafe.Sizeof(*v)))
			*v = V(n)
			return err
		},
		digits: func(b []byte, v V) []byte { return appendVersion(b, true, uint64(v)) },
	}
}

// Float is the Kind of floating-point numbers.
func Float[V ~float32 | ~float64]() Kind[V] {
	bits := 8 * int(unsafe.Sizeof(V(0)))
	return Kind[V]{
		name: "float",
		format: func(b []byte, v *V) ([]byte, error) {
			return strconv.AppendFloat(b, float64(*v), 'g', -1, bits), nil
		},
		parse: func(text Value, v *V) error {
			f, err := strconv.ParseFloat(text.Text, bits)
			*v = V(f)
			return err
		},
	}
}

// Bool is the Kind of booleans, which are stored as 1 and 0.
func Bool[V ~bool]() Kind[V] {
	return Kind[V]{
		name: "bool",
		format: func(b []byte, v *V) ([]byte, error) {
			if *v {
				return append(b, '1'), nil
			}
			return append(b, '0'), nil
		},
		parse: func(text Value, v *V) error {
			truth, err := strconv.ParseBool(text.Text)
			*v = V(truth)
			return err
		},
	}
}

// String is the Kind of strings.
func String[V ~string]() Kind[V] {
	return Kind[V]{
		name:   "string",
		format: func(b []byte, v *V) ([]byte, error) { return append(b, *v...), nil },
		parse: func(text Value, v *V) error {
			*v = V(text.Text)
			return nil
		},
	}
}

// Bytes is the Kind of byte slices. A nil slice is NULL.
func Bytes[V ~[]byte]() Kind[V] {
	return Kind[V]{
		name:     "bytes",
		nullable: true,
		format: func(b []byte, v *V) ([]byte, error) {
			if *v == nil {
				return b, errNull
			}
			return append(b, *v...), nil
		},
		parse: func(text Value, v *V) error {
			*v = V(text.Text)
			return nil
		},
	}
}

// Text is the Kind of types that marshal themselves as text.
func Text[V any, P interface {
	*V
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}]() Kind[V] {
	return Kind[V]{
		name: "text",
		format: func(b []byte, v *V) ([]byte, error) {
			text, err := P(v).MarshalText()
			return append(b, text...), err
		},
		parse: func(text Value, v *V) error { return P(v).UnmarshalText([]byte(text.Text)) },
	}
}

// JSON is the Kind of structs, maps and slices. A nil map or slice is NULL.
func JSON[V any]() Kind[V] {
	return Kind[V]{
		name:     "json",
		nullable: true,
		format: func(b []byte, v *V) ([]byte, error) {
			text, err := json.Marshal(v)
			if string(text) == "null" {
				return b, errNull
			}
			return append(b, text...), err
		},
		parse: func(text Value, v *V) error {
			if !json.Valid([]byte(text.Text)) {
				return errors.New("it is not JSON")
			}
			decoder := json.NewDecoder(strings.NewReader(text.Text))
			decoder.UseNumber() // a float64 would round the ids in a map[string]any
			return decoder.Decode(v)
		},
	}
}

func pointerTo[V any](elem Kind[V]) Kind[*V] {
	return Kind[*V]{
		name:     "*" + elem.name,
		nullable: true,
		format: func(b []byte, v **V) ([]byte, error) {
			if *v == nil {
				return b, errNull
			}
			return elem.format(b, *v)
		},
		parse: func(text Value, v **V) error {
			*v = new(V)
			return elem.parse(text, *v)
		},
	}
}
