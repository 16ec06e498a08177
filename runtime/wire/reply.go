package wire

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

var (
	// ErrMissing matches the error for a nil reply where a value is needed.
	ErrMissing = call.NewMistake("wire: there is no such value")
	// ErrMismatch matches the error for a reply that does not fit the wanted
	// type. The command has run.
	ErrMismatch = errors.New("wire: the reply does not fit")
)

// Reply is what Redis answered, or why it did not. Read it with [Value],
// [Optional], [Items] or [Reply.Err].
type Reply struct {
	from  string
	value any
	err   error
}

// NewReply returns a reply that holds value, as redis.Cmd has it, unless there
// is an error. from names the operation in errors about the value.
func NewReply(from string, value any, err error) Reply { return Reply{from, value, err} }

// Err returns the command's error. A nil reply is none.
func (r Reply) Err() error { return r.err }

// Decoder reads a reply, or a part of one. Its input is as in redis.Cmd: nil,
// a string, an int64, a float64, a bool, a []any or a map[any]any.
type Decoder[T any] func(value any) (T, error)

// Value decodes the reply. After an error the result is zero.
func Value[T any](r Reply, decode Decoder[T]) (T, error) {
	var zero T
	if r.err != nil {
		return zero, r.err
	}
	v, err := decode(r.value)
	if err != nil {
		return zero, fmt.Errorf("%w, in %s", err, r.from)
	}
	return v, nil
}

// Optional is [Value], but answers false for a nil reply or an empty list or hash.
func Optional[T any](r Reply, decode Decoder[T]) (T, bool, error) {
	if r.err == nil && isAbsent(r.value) {
		var zero T
		return zero, false, nil
	}
	v, err := Value(r, decode)
	return v, err == nil, err
}

// Flagged is [Optional] for a single value, which also takes a list of the value and the flag.
func Flagged[T any](r Reply, decode Decoder[T]) (T, bool, error) {
	if _, isList := r.value.([]any); !isList {
		return Optional(r, decode)
	}
	items := Items(r, 2)
	flag := Item(&items, 1, AsBool[bool])
	if !flag {
		decode = OrZero(decode)
	}
	v := Item(&items, 0, decode)
	if items.err != nil {
		var zero T
		return zero, false, items.Err()
	}
	return v, flag, nil
}

func isAbsent(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[any]any:
		return len(v) == 0
	}
	return value == nil
}

// Tuple is a reply that lists several results. It keeps the first error.
type Tuple struct {
	from  string
	items []any
	err   error
	read  bool // err is about the value, not the command
}

// Items reads a list of n results. A shorter one ends in nils, as Lua's do.
func Items(r Reply, n int) Tuple {
	items, ok := r.value.([]any)
	switch {
	case r.err != nil:
		return Tuple{err: r.err}
	case !ok || len(items) > n:
		return Tuple{from: r.from, err: misfit(r.value, "a list of "+strconv.Itoa(n)), read: true}
	}
	return Tuple{from: r.from, items: items, read: true}
}

// Item decodes the result with index i.
func Item[T any](t *Tuple, i int, decode Decoder[T]) (v T) {
	if t.err != nil {
		return v
	}
	var item any
	if i < len(t.items) {
		item = t.items[i]
	}
	v, err := decode(item)
	if err != nil {
		t.err = inElement(err, i)
	}
	return v
}

// Err returns the first error of the command or of an item.
func (t *Tuple) Err() error {
	if t.err != nil && t.read {
		return fmt.Errorf("%w, in %s", t.err, t.from)
	}
	return t.err
}

func inElement(err error, i int) error { return fmt.Errorf("%w, in element %d", err, i+1) }

// misfit is the error for a value that cannot be what is wanted.
func misfit(value any, want string) error {
	var got string
	switch v := value.(type) {
	case nil:
		return ErrMissing
	case string:
		got = fmt.Sprintf("the text %.40q", v)
	case []any:
		got = fmt.Sprintf("a list of %d", len(v))
	case map[any]any:
		got = fmt.Sprintf("a hash of %d", len(v))
	case error:
		got = fmt.Sprintf("the error %q", v)
	default:
		got = fmt.Sprint(v)
	}
	return fmt.Errorf("%w: got %s, want %s", ErrMismatch, got, want)
}

func misfitType[T any](value any) (T, error) {
	var zero T
	return zero, misfit(value, fmt.Sprintf("%T", zero))
}
