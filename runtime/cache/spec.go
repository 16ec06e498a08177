package cache

import (
	"context"
	"errors"
	"time"

	"github.com/rediskitgen/rediskit/runtime/codec"
)

// Keys says where the entries of one method are. It is all that a write needs to evict them.
type Keys[K any] struct {
	// Name identifies the method within the namespace.
	Name string
	// Key appends all that follows the namespace. Different arguments must give
	// different keys, without "~" or "|"; package key has the encoders.
	Key func(b []byte, k K) []byte
	// Patterns lists the sets of entries that writes evict together.
	Patterns []Pattern[K]
}

// Pattern groups the entries that agree in some of their arguments.
type Pattern[K any] struct {
	// Name tells it from the method's other patterns, such as "org" for List(org, _).
	Name string
	// Key appends the arguments that must agree. If it is nil, all entries match.
	Key func(b []byte, k K) []byte
}

// Spec describes a cached method. Keys and Codec are required.
type Spec[K, V any] struct {
	Keys  Keys[K]
	Codec codec.Codec[V]
	// KeyCodec copies arguments that outlive their call. GetAhead needs it if K
	// holds pointers, slices or maps, and NewComparable if K holds strings.
	KeyCodec codec.Codec[K]

	// Variant separates this wrapper's entries from another's; it is the config's Name.
	Variant string
	// Vary appends a value from the context that separates entries. False bypasses the cache.
	Vary func(ctx context.Context, b []byte, k K) ([]byte, bool)

	// Tags returns the entry's tags that follow from the arguments, as plain text without escapes.
	Tags func(k K) []string
	// ResultTags returns those that need the result. It is not called after an error.
	ResultTags func(k K, v V) []string
	// Shape is any text that changes when Tags, ResultTags, NotFound or Missing
	// do, so that a build trusts no entry which another build tagged differently.
	Shape string

	// NotFound lists the errors that are cached.
	NotFound []NotFound
	// Missing reports whether a result means not-found, as a nil pointer does.
	Missing func(v V) bool
	// If reports whether a found result may be stored.
	If func(k K, v V) bool
	// TTL gives the lifetime of a found result in place of Config.TTL. Zero or less stores nothing.
	TTL func(k K, v V) time.Duration
}

func (s *Spec[K, V]) check() error {
	switch {
	case s.Keys.Name == "" || s.Keys.Key == nil:
		return errors.New("the Spec needs Keys with a Name and a Key")
	case s.Codec.IsZero():
		return errors.New("the Spec needs a Codec")
	case len(s.NotFound) > maxNotFound:
		return errors.New("the Spec lists too many NotFound errors")
	}
	return nil
}
