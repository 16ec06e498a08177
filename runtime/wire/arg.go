// Package wire turns Go values into the keys and arguments of Redis commands,
// and replies back into Go values. Packages script, command, geo, unique and
// pubsub are built on it.
//
// Values travel as plain text that other programs can read: numbers in decimal,
// booleans as 1 and 0, times in RFC 3339 and composite values as JSON.
package wire

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
	"unsafe"
)

// Arg is one argument of a command, or a list of them. It holds a copy of its
// value, or else the error that fails the command which it is given to.
type Arg struct {
	text string
	more *more // nil for a plain word
}

type more struct {
	words []string
	err   error
}

func failed(err error) Arg { return Arg{more: &more{err: err}} }

// String is s as it is.
func String[T ~string](s T) Arg { return Arg{text: string(s)} }

// Bytes is b as it is.
func Bytes[T ~[]byte](b T) Arg { return Arg{text: string(b)} }

// Int is n in decimal.
func Int[T signed](n T) Arg { return Arg{text: strconv.FormatInt(int64(n), 10)} }

// Uint is n in decimal.
func Uint[T unsigned](n T) Arg { return Arg{text: strconv.FormatUint(uint64(n), 10)} }

// Plain is String, Int or Uint, for a type parameter that may stand for any of them.
func Plain[T ~string | signed | unsigned](v T) Arg {
	switch value := reflect.ValueOf(v); {
	case value.CanInt():
		return Int(value.Int())
	case value.CanUint():
		return Uint(value.Uint())
	default:
		return String(value.String())
	}
}

// Float is the shortest decimal that identifies f.
func Float[T ~float32 | ~float64](f T) Arg {
	return Arg{text: strconv.FormatFloat(float64(f), 'f', -1, 8*int(unsafe.Sizeof(f)))}
}

// Bool is 1 or 0.
func Bool[T ~bool](b T) Arg {
	if b {
		return Arg{text: "1"}
	}
	return Arg{text: "0"}
}

// Time is t in RFC 3339, with its offset.
func Time(t time.Time) Arg { return Text(t) }

// UTC is t in RFC 3339 and UTC, so that one instant gives one key.
func UTC(t time.Time) Arg { return Text(t.UTC()) }

// Unix is t in seconds since 1970.
func Unix(t time.Time) Arg { return Int(t.Unix()) }

// UnixMilli is t in milliseconds since 1970.
func UnixMilli(t time.Time) Arg { return Int(t.UnixMilli()) }

// Seconds is d in whole seconds, rounded up so that a short lifetime is not zero.
func Seconds(d time.Duration) Arg { return roundedUp(d, time.Second) }

// Millis is d in whole milliseconds, rounded up.
func Millis(d time.Duration) Arg { return roundedUp(d, time.Millisecond) }

func roundedUp(d, unit time.Duration) Arg {
	if d%unit > 0 {
		return Int(d/unit + 1)
	}
	return Int(d / unit)
}

// Text is what v's MarshalText returns.
func Text[T any, P interface {
	*T
	encoding.TextMarshaler
}](v T) Arg {
	return marshaled(P(&v).MarshalText())
}

// JSON is v as encoding/json writes it.
func JSON[T any](v T) Arg { return marshaled(json.Marshal(&v)) }

func marshaled(data []byte, err error) Arg {
	if err != nil {
		return failed(fmt.Errorf("cannot encode an argument: %w", err))
	}
	return Bytes(data)
}

// Pointer is *p, and an error if p is nil.
func Pointer[T any](p *T, arg func(T) Arg) Arg {
	if p == nil {
		return failed(fmt.Errorf("an argument is a nil %T", p))
	}
	return arg(*p)
}

// Join is one word made of several.
func Join(parts ...Arg) Arg {
	var joined []byte
	for _, part := range parts {
		word, err := part.Word()
		if err != nil {
			return failed(err)
		}
		joined = append(joined, word...)
	}
	return Bytes(joined)
}

// List is one argument for each element.
func List[T any](elements []T, arg func(T) Arg) Arg {
	list := &more{words: make([]string, 0, len(elements))}
	for _, element := range elements {
		list.add(arg(element))
	}
	return Arg{more: list}
}

// Map is a field and a value for each entry, as HSET takes them.
func Map[K comparable, V any](entries map[K]V, field func(K) Arg, value func(V) Arg) Arg {
	list := &more{words: make([]string, 0, 2*len(entries))}
	for k, v := range entries {
		list.add(field(k))
		list.add(value(v))
	}
	return Arg{more: list}
}

// Pair is a field and its value.
func Pair(field string, value Arg) Arg { return All(String(field), value) }

// PairIfSet is a field and *p, or nothing if p is nil.
func PairIfSet[T any](field string, p *T, value func(T) Arg) Arg {
	if p == nil {
		return All()
	}
	return Pair(field, value(*p))
}

// All is the arguments as one list.
func All(args ...Arg) Arg { return List(args, func(a Arg) Arg { return a }) }

func (m *more) add(a Arg) {
	if m.err == nil {
		m.words, m.err = a.AppendTo(m.words)
	}
}

// AppendTo appends the argument's words.
func (a Arg) AppendTo(words []string) ([]string, error) {
	if a.more == nil {
		return append(words, a.text), nil
	}
	return append(words, a.more.words...), a.more.err
}

// Word returns the text of an argument that is not a list.
func (a Arg) Word() (string, error) {
	switch {
	case a.more == nil:
		return a.text, nil
	case a.more.err != nil:
		return "", a.more.err
	}
	return "", errors.New("an argument is a list where one value belongs")
}

type signed interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64
}

type unsigned interface {
	~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}
