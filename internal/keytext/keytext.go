// Package keytext holds the rules for the text of Redis keys that the generator and the runtime share.
package keytext

import (
	"slices"
	"strings"
	"unicode"
)

// reserved holds the printable bytes that text never keeps: separators,
// pattern syntax, and the marks of nil, hashed and composite parts.
const reserved = `:|~{}*?[]\%` + `!#(),`

// Keeps reports whether r stays as it is in an escaped part.
func Keeps(r rune) bool { return r != ' ' && unicode.IsPrint(r) && !strings.ContainsRune(reserved, r) }

// CanEnd reports whether c is punctuation that text keeps, and that can therefore be escaped to mark where a part ends.
func CanEnd(c byte) bool {
	r := rune(c)
	return r <= unicode.MaxASCII && Keeps(r) && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// HashTag returns the part of a key, in braces, that alone decides its Cluster
// slot. It is empty if the whole key does.
func HashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed {
		return tag
	}
	return ""
}

var secretWords = []string{
	"token", "secret", "password", "passwd", "passphrase", "passcode", "pwd", "credential",
	"apikey", "accesskey", "privatekey", "sessionid", "sessionkey", "bearer", "jwt",
}

// IsSecretName reports whether a parameter, field or type of this name is
// taken to hold a token, secret or password.
func IsSecretName(name string) bool {
	name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) })
}
