package key

import "reflect"

// Plain returns v as the text of a tag. Strings and bytes stay as they are,
// also behind pointers, so that a tag reads the same whatever types spell it.
func Plain[T any](v T) string {
	switch v := any(&v).(type) {
	case *int64, *int:
	case *string:
		return *v
	default:
		if text, ok := textOf(reflect.ValueOf(v)); ok {
			return text
		}
	}
	return string(Value(make([]byte, 0, 32), v))
}

func textOf(v reflect.Value) (string, bool) {
	for range MaxDepth {
		switch kind := v.Kind(); {
		case kind == reflect.String:
			return v.String(), true
		case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
			return string(v.Bytes()), true
		case kind != reflect.Pointer && kind != reflect.Interface:
			return "", false
		}
		v = v.Elem()
	}
	return "", false
}

// IsZero reports whether v is the zero value or empty, or an interface that holds such a value.
func IsZero[T any](v T) bool {
	switch value := reflect.ValueOf(v); value.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Slice, reflect.Map:
		return value.Len() == 0
	default:
		return value.IsZero()
	}
}
