package key

import "strings"

// HashTag returns the part of a key, in braces, that alone decides its Cluster
// slot. It is empty if the whole key does.
func HashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed {
		return tag
	}
	return ""
}
