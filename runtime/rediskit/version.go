package rediskit

// The versions of generated code that this runtime supports. Every generated
// file compares its own version with both at compile time.
//
// Raise MaxOutput, with the generator's version, when generated code starts to
// use something new. Raise MinOutput when older output would misbehave.
const (
	MinOutput = 1
	MaxOutput = 1
)
