package cache

import (
	"errors"
	"strings"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/codec"
)

// NotFound recognises one kind of not-found error, and brings it back on a hit
// with the text that it had.
type NotFound struct {
	matches  func(error) bool
	encode   func(b []byte, err error) ([]byte, error)
	revive   func(text, data string) error // nil if it cannot
	sentinel error
	shape    uint64
}

// Sentinel caches errors that match target by errors.Is.
func Sentinel(target error) NotFound {
	return NotFound{
		matches:  func(err error) bool { return errors.Is(err, target) },
		encode:   func(b []byte, _ error) ([]byte, error) { return b, nil },
		revive:   func(text, _ string) error { return withText(target, text) },
		sentinel: target,
	}
}

// ErrorType caches errors that match E by errors.As. With a zero codec it works as [ErrorFunc] does.
func ErrorType[E error](c codec.Codec[E]) NotFound {
	matches := func(err error) bool {
		_, ok := errors.AsType[E](err)
		return ok
	}
	if c.IsZero() {
		return ErrorFunc(matches)
	}
	return NotFound{
		matches: matches,
		encode: func(b []byte, err error) ([]byte, error) {
			typed, _ := errors.AsType[E](err)
			return c.Append(b, typed)
		},
		revive: func(text, data string) error {
			typed, err := c.Parse(data)
			if err != nil {
				return nil
			}
			return withText(typed, text)
		},
		shape: c.Fingerprint(),
	}
}

// ErrorFunc caches errors for which matches is true. Such an error cannot be
// rebuilt from bytes, so an instance has a hit only once it has itself seen an
// error with the same text.
func ErrorFunc(matches func(error) bool) NotFound {
	seen := sync.OnceValue(newSeenErrors)
	return NotFound{
		matches: matches,
		encode: func(b []byte, err error) ([]byte, error) {
			_, _ = seen().Set(strings.Clone(err.Error()), err) // it returns the entry that was there
			return b, nil
		},
		revive: func(text, _ string) error {
			err, _ := seen().GetIfPresent(text)
			return err
		},
	}
}

func newSeenErrors() boundedMap[string, error] {
	return newBoundedMap(2<<20, func(text string, _ error) uint32 { return uint32(200 + 2*min(len(text), codec.MaxSize)) })
}

// withText returns err itself where it can, so that == keeps working.
func withText(err error, text string) error {
	if err.Error() == text {
		return err
	}
	return &wrapped{text, err}
}

type wrapped struct {
	text  string
	cause error
}

func (w *wrapped) Error() string { return w.text }
func (w *wrapped) Unwrap() error { return w.cause }
