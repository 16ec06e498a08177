// Package fence is the writing half of the cache's protocol.
//
// An entry is valid while the tags that it depends on hold the tokens that they
// held before its value was loaded. A write replaces its targets, entries and
// tags alike, with fences, under which nothing is cached. When it ends an entry
// is deleted and a tag gets a new token. Evictions that Redis did not take are
// kept and replayed.
package fence

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	// life is how long a fence outlasts a writer that has died.
	life    = 5 * time.Second
	renewal = time.Second
	// afterDoubt is how long a fence stays after a write that may yet commit.
	afterDoubt = 10 * time.Second
	// afterBound is how long it stays after a write in a transaction whose end the kit cannot see.
	afterBound = 30 * time.Second

	// TagIDLen is the length of what TagID returns.
	TagIDLen = 16
)

// Fences evicts for one Kit.
type Fences struct {
	hub     *hub.Hub
	steps   *hub.Batcher[step, stepReply]
	unsent  unsent
	changes Changes

	tagPrefix, tagFloor string
}

// Of returns the hub's Fences.
func Of(h *hub.Hub) *Fences {
	return hub.Shared(h, "", func() *Fences {
		f := &Fences{hub: h, tagPrefix: h.Prefix() + "~tag:", tagFloor: h.Prefix() + "~all:~tags"}
		f.changes.hub, f.changes.channel = h, h.Prefix()+"~evicted"
		f.steps = newSteps(h, f.changes.channel)
		h.OnClose(f.drain)
		h.SetGauge(f, f.gauge)
		return f
	})
}

// Target is a key that a write invalidates.
type Target struct {
	Key string
	// Tag tells a tag from an entry.
	Tag bool
	// Floor is the tag whose eviction covers this target, and much more.
	Floor string
}

// MethodFloor names the tag that every entry of a method depends on. A floor has
// one key beside each entry: its name followed by hub.TagBeside.
func (f *Fences) MethodFloor(method string) string { return f.hub.Prefix() + "~all:" + method }

// TagFloor names the floor of every entry that has tags from the user.
func (f *Fences) TagFloor() string { return f.tagFloor }

// TagID shortens a user's tag. It is a hash, as a tag may hold a secret under any name.
func TagID(tag string) string {
	id := tagID(tag)
	return string(id[:])
}

func tagID(tag string) (id [TagIDLen]byte) {
	sum := sha256.Sum256([]byte(tag))
	base64.RawURLEncoding.Encode(id[:], sum[:TagIDLen*6/8])
	return id
}

// TagKey returns the key of the user's tag with this TagID.
func (f *Fences) TagKey(id string) string { return f.tagPrefix + id }

// TagTarget returns the target for a user's tag.
func (f *Fences) TagTarget(tag string) Target {
	id := tagID(tag)
	return Target{Key: f.tagPrefix + string(id[:]), Tag: true, Floor: f.tagFloor}
}

// The layouts are in marks.lua.
const (
	tokenMark = "~T"
	fenceMark = "~F"
	holderLen = lease.TokenLen + 13
)

// IsToken reports whether a tag's value is a token.
func IsToken(value string) bool {
	return len(value) > len(tokenMark)+lease.TokenLen && strings.HasPrefix(value, tokenMark)
}

// IsFence reports whether a key's value is a fence.
func IsFence(value string) bool {
	return strings.HasPrefix(value, fenceMark) && len(value) > holderLen && (len(value)-len(fenceMark)-1)%holderLen == 0
}
