package wire

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
	"unsafe"
)

// text returns a single value as Redis would store it.
func text(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return "", false
}

// AsString reads text or a number.
func AsString[T ~string](value any) (T, error) {
	if s, ok := text(value); ok {
		return T(s), nil
	}
	return misfitType[T](value)
}

// AsBytes reads text or a number.
func AsBytes[T ~[]byte](value any) (T, error) {
	if s, ok := text(value); ok {
		return T(s), nil
	}
	return misfitType[T](value)
}

// AsInt reads a whole number that T can hold.
func AsInt[T signed](value any) (T, error) {
	n, ok := value.(int64)
	if !ok {
		s, _ := text(value)
		var err error
		n, err = strconv.ParseInt(s, 10, 64)
		ok = err == nil
	}
	if !ok || int64(T(n)) != n {
		return misfitType[T](value)
	}
	return T(n), nil
}

// AsUint reads a whole number that T can hold.
func AsUint[T unsigned](value any) (T, error) {
	s, _ := text(value)
	n, err := strconv.ParseUint(s, 10, 64)
	if err != nil || uint64(T(n)) != n {
		return misfitType[T](value)
	}
	return T(n), nil
}

// AsFloat reads a number.
func AsFloat[T ~float32 | ~float64](value any) (T, error) {
	if f, ok := value.(float64); ok && math.Abs(f) <= math.MaxFloat32 {
		return T(f), nil
	}
	s, _ := text(value)
	f, err := strconv.ParseFloat(s, 8*int(unsafe.Sizeof(T(0))))
	if err != nil {
		return misfitType[T](value)
	}
	return T(f), nil
}

// AsBool reads 1, "true" and "OK" as true, and 0, "false" and nil, which is Lua's false, as false.
func AsBool[T ~bool](value any) (T, error) {
	switch value {
	case int64(1), true, "1", "true", "OK":
		return true, nil
	case nil, int64(0), false, "0", "false":
		return false, nil
	}
	return misfitType[T](value)
}

// AsPositive reads whether a count, such as that of members removed, is above zero.
func AsPositive[T ~bool](value any) (T, error) {
	n, err := OrZero(AsInt[int64])(value)
	return n > 0, err
}

// AsTime reads RFC 3339.
func AsTime(value any) (time.Time, error) { return AsText[time.Time](value) }

// AsUnixMilli reads milliseconds since 1970, or RFC 3339.
func AsUnixMilli(value any) (time.Time, error) {
	if ms, err := AsInt[int64](value); err == nil {
		return time.UnixMilli(ms), nil
	}
	return AsTime(value)
}

// AsSeconds reads a whole number of seconds.
func AsSeconds(value any) (time.Duration, error) { return asDuration(value, time.Second) }

// AsMillis reads a whole number of milliseconds.
func AsMillis(value any) (time.Duration, error) { return asDuration(value, time.Millisecond) }

func asDuration(value any, unit time.Duration) (time.Duration, error) {
	n, err := AsInt[int64](value)
	d := time.Duration(n) * unit
	if err != nil || int64(d/unit) != n {
		return misfitType[time.Duration](value)
	}
	return d, nil
}

// AsText reads text with T's UnmarshalText.
func AsText[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](value any) (T, error) {
	return unmarshaled(value, func(data []byte, v *T) error { return P(v).UnmarshalText(data) })
}

// AsJSON reads text with encoding/json.
func AsJSON[T any](value any) (T, error) {
	return unmarshaled(value, func(data []byte, v *T) error { return json.Unmarshal(data, v) })
}

func unmarshaled[T any](value any, unmarshal func([]byte, *T) error) (T, error) {
	s, ok := text(value)
	if !ok {
		return misfitType[T](value)
	}
	var v T
	if cause := unmarshal([]byte(s), &v); cause != nil {
		zero, err := misfitType[T](value)
		return zero, fmt.Errorf("%w (%w)", err, cause)
	}
	return v, nil
}
