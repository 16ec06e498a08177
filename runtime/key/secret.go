package key

import (
	"slices"
	"strings"
)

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
