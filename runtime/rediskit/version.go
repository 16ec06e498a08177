package rediskit

import (
	"reflect"
	"strings"
)

// The versions of generated code that this runtime supports. Every generated
// file compares its own version with both at compile time.
//
// Raise MaxOutput, with the generator's version, when generated code starts to
// use something new. Raise MinOutput when older output would misbehave.
const (
	MinOutput = 1
	MaxOutput = 1
)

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
