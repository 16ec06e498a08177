package key

import (
	"bytes"
	"fmt"
	"net/url"
	"unicode/utf8"

	"github.com/rediskitgen/rediskit/internal/keytext"
)

var plain = func() (table [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		table[c] = keytext.Keeps(rune(c))
	}
	return table
}()

// Escape appends s with its special bytes written as %XX. Unlike String it
// never hashes, so Unescape can recover s.
func Escape[T ~string](b []byte, s T) []byte {
	for i := range len(s) {
		if !plain[s[i]] {
			return escape(append(b, s[:i]...), string(s[i:]))
		}
	}
	return append(b, s...)
}

func escape(b []byte, s string) []byte {
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if plain[s[0]] || size > 1 && keytext.Keeps(r) {
			b = append(b, s[:size]...)
		} else {
			for i := range size {
				b = percent(b, s[i])
			}
		}
		s = s[size:]
	}
	return b
}

func percent(b []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(b, '%', digits[c>>4], digits[c&15])
}

// Unescape is the inverse of Escape.
func Unescape(s string) (string, error) {
	text, err := url.PathUnescape(s)
	if err != nil {
		return "", fmt.Errorf("key: %q is not an escaped part: %w", s, err)
	}
	return text, nil
}

// Without escapes every c in b[start:], a part already written, so that c can
// end the part, as '-' does in the template {a}-{b}. c must be ASCII punctuation that Escape keeps.
func Without(b []byte, start int, c byte) []byte {
	first := bytes.IndexByte(b[start:], c)
	if first < 0 {
		return b
	}
	end := len(b)
	for _, x := range b[start+first : end] {
		if x == c {
			b = percent(b, x)
		} else {
			b = append(b, x)
		}
	}
	return append(b[:start+first], b[end:]...)
}
