package rediskit

import "reflect"

// IsNil is for generated constructors. Unlike v == nil, it also finds a nil
// pointer or function inside the interface, on which the first call would panic.
func IsNil(v any) bool {
	switch value := reflect.ValueOf(v); value.Kind() {
	case reflect.Pointer, reflect.Func:
		return value.IsNil()
	default:
		return v == nil
	}
}
