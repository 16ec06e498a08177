package cache

import (
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
)

// state is how far a lookup has come.
type state uint8

const (
	unread      state = iota
	vacant            // it may take the lease
	awaiting          // another caller has the lease
	leased            // it has the lease
	unleasable        // the key is fenced or in doubt, so it loads by turns
	unreachable       // Redis failed
	alone             // it loads without anybody
	found             // its entry has a value, which is yet to be decoded
	answered
)

// lookup is one caller's search for one entry.
type lookup struct {
	index  int // in its batch
	key    string
	tags   []string // the keys of the tags that follow from the arguments
	hint   string   // the ids of the result tags that the entry is expected to have
	wanted []string // tags, and then the keys of those

	batch bool // an omitted key is an answer
	ahead bool // the caller refreshes entries that are due
	stale bool // the caller accepts an expired entry

	state           state
	rounds, rereads uint8
	keep            bool // the entry is intact, and should stay readable under a lease
	due             bool

	// What Redis held, after the version was taken.
	version fence.Version
	held    string
	floor   uint64
	tokens  []string

	arrived time.Duration // an Uptime within the call
	flight  *flight       // while it holds or asks for a lease
	turn    *turn

	// The answer: err, omitted, or else a value, which is the entry's payload.
	err       error
	encodeErr error
	entry     entry
	life      time.Duration // of a loaded value
	expires   time.Duration // the Uptime at which the entry ends, if Redis is known to have held it
	source    call.Source
	omitted   bool
	missing   bool // a loaded value means not-found
}

// all reports whether every lookup is in the given state.
func all(lookups []*lookup, s state) bool {
	return !slices.ContainsFunc(lookups, func(l *lookup) bool { return l.state != s })
}

// those returns the lookups that are in the given state.
func those(lookups []*lookup, s state) []*lookup {
	if all(lookups, s) {
		return lookups
	}
	var found []*lookup
	for _, l := range lookups {
		if l.state == s {
			found = append(found, l)
		}
	}
	return found
}
