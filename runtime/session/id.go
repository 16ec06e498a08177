package session

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
)

// An id is a route and then 256 random bits, in URL-safe base64. The route
// survives rotation and picks the hash tag, so one script can move a session
// from its old key to its new one on a Cluster.
const (
	routeBytes  = 3
	secretBytes = 32
	routeLen    = 4
	idLen       = routeLen + 43

	tagBytes = 3
	// digestLen is the length of what stands for an id in Redis: "{tag}:hash".
	// With a ticket it takes 64 bytes, the most for which Redis keeps a sorted set compact.
	digestLen = len("{}:") + 2*tagBytes + 43
)

func newID() string {
	var random [routeBytes + secretBytes]byte
	rand.Read(random[:])
	return base64.RawURLEncoding.EncodeToString(random[:])
}

func successor(id string) string { return id[:routeLen] + newID()[routeLen:] }

func wellFormed(id string) bool {
	if len(id) != idLen {
		return false
	}
	for _, c := range []byte(id) {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return false
		}
	}
	return true
}

// keyOf returns the key of a well-formed id.
func keyOf(prefix, id string) string {
	var text [idLen]byte
	copy(text[:], id)
	tag, sum := sha256.Sum256(text[:routeLen]), sha256.Sum256(text[:])
	key := append(make([]byte, 0, 160), prefix...)
	key = hex.AppendEncode(append(key, '{'), tag[:tagBytes])
	return string(base64.RawURLEncoding.AppendEncode(append(key, "}:"...), sum[:]))
}
