package rediskit

import (
	"reflect"
	"strings"
)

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

// Scoped is for generated constructors. It returns the name of a limiter or a
// breaker that belongs to the wrapper with the given config Name.
func Scoped(name, configName string) string {
	if configName == "" {
		return name
	}
	return name + "@" + configName
}

// Instantiated is for the generated constructors of generic types. It adds W's
// type arguments to a config Name, so that a Repo[User] and a Repo[Order] never
// share state.
func Instantiated[W any](configName string) string {
	name := reflect.TypeFor[W]().Name()
	return configName + name[max(strings.IndexByte(name, '['), 0):]
}
