package wire

import (
	"fmt"
	"strings"
)

// OrZero reads a nil reply as T's zero value.
func OrZero[T any](decode Decoder[T]) Decoder[T] {
	return func(value any) (v T, err error) {
		if value == nil {
			return v, nil
		}
		return decode(value)
	}
}

// OrJSON reads text as JSON, and anything else with decode.
func OrJSON[T any](decode Decoder[T]) Decoder[T] {
	return func(value any) (T, error) {
		s, isText := value.(string)
		if !isText {
			return decode(value)
		}
		v, err := AsJSON[T](s)
		if err != nil && s == "{}" { // how cjson writes an empty list
			return decode([]any{})
		}
		return v, err
	}
}

// AsPointer reads a nil reply, or an empty list or hash, as nil.
func AsPointer[T any](decode Decoder[T]) Decoder[*T] {
	return func(value any) (*T, error) {
		if isAbsent(value) {
			return nil, nil
		}
		v, err := decode(value)
		return &v, err
	}
}

// AsSlice reads a list. A nil reply is a nil slice.
func AsSlice[T any](decode Decoder[T]) Decoder[[]T] {
	return func(value any) ([]T, error) {
		items, ok := value.([]any)
		if !ok {
			return OrZero(misfitType[[]T])(value)
		}
		list := make([]T, len(items))
		for i, item := range items {
			var err error
			if list[i], err = decode(item); err != nil {
				return nil, inElement(err, i)
			}
		}
		return list, nil
	}
}

// AsMap reads a hash, or a list of keys and values. A nil reply is a nil map.
func AsMap[K comparable, V any](decodeKey Decoder[K], decodeValue Decoder[V]) Decoder[map[K]V] {
	return func(value any) (map[K]V, error) {
		entries, ok := entriesOf(value)
		if !ok {
			return OrZero(misfitType[map[K]V])(value)
		}
		result := make(map[K]V, len(entries))
		for field, item := range entries {
			k, err := decodeKey(field)
			if err == nil {
				result[k], err = decodeValue(item)
			}
			if err != nil {
				return nil, inField(err, field)
			}
		}
		return result, nil
	}
}

// entriesOf reads a hash as RESP3 sends it, or as RESP2 and Lua do.
func entriesOf(value any) (map[any]any, bool) {
	if entries, ok := value.(map[any]any); ok {
		return entries, true
	}
	items, ok := value.([]any)
	if !ok || len(items)%2 != 0 {
		return nil, false
	}
	entries := make(map[any]any, len(items)/2)
	for i := 0; i < len(items); i += 2 {
		field, ok := text(items[i])
		if !ok {
			return nil, false
		}
		entries[field] = items[i+1]
	}
	return entries, true
}

func inField(err error, field any) error {
	return fmt.Errorf("%w, in field %.40q", err, fmt.Sprint(field))
}

// Hash is a reply that is being read into a struct. It keeps the first error.
type Hash struct {
	entries map[any]any
	err     error
}

// HashOf starts a [Decoder] of a struct. An empty hash is missing, since Redis has none.
func HashOf(value any) Hash {
	entries, ok := entriesOf(value)
	switch {
	case !ok:
		return Hash{err: misfit(value, "a hash, or a list of fields and values")}
	case len(entries) == 0:
		return Hash{err: ErrMissing}
	}
	return Hash{entries: entries}
}

// Field decodes a field, or returns zero if the hash lacks it. Failing an exact
// match, it takes a name that differs only in letter case and underscores.
func Field[T any](h *Hash, name string, decode Decoder[T]) (v T) {
	item, ok := h.entries[name]
	if !ok {
		item = h.nearly(name)
	}
	if item == nil || h.err != nil {
		return v
	}
	v, err := decode(item)
	if err != nil {
		h.err = inField(err, name)
	}
	return v
}

func (h *Hash) nearly(name string) (item any) {
	var chosen string
	name = strings.ReplaceAll(name, "_", "")
	for field, candidate := range h.entries {
		s, _ := field.(string)
		if strings.EqualFold(strings.ReplaceAll(s, "_", ""), name) && s > chosen {
			chosen, item = s, candidate
		}
	}
	return item
}

// Err returns the first error of the hash or of a field.
func (h *Hash) Err() error { return h.err }
