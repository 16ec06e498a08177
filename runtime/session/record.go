package session

import (
	"errors"
	"strconv"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	formatVersion = "1"
	// tombstone stands where DestroyUser has been, so that a write already on its way cannot land.
	tombstone = "-"
)

var errFormat = errors.New("its record is not in format " + formatVersion)

// record is a session as Redis holds it: a line "1 revision deadline ticket owner", then JSON.
type record struct {
	id, key string

	revision string // new with each write
	deadline int64  // in Unix milliseconds
	ticket   string // tells this entry in the owner's list from earlier ones; "" without an owner
	owner    string // the user, as a key part
	body     string
}

func (r *record) encode() string {
	return r.stamp() + " " + strconv.FormatInt(r.deadline, 10) + " " + r.ticket + " " + r.owner + "\n" + r.body
}

// stamp is how the stored record starts for as long as nobody else writes it.
func (r *record) stamp() string { return formatVersion + " " + r.revision }

// entry is the session's member in its owner's list.
func (r *record) entry() string { return r.key[len(r.key)-digestLen:] + " " + r.ticket }

func (r *record) decode(stored string) error {
	header, body, whole := strings.Cut(stored, "\n")
	version, header, _ := strings.Cut(header, " ")
	revision, header, _ := strings.Cut(header, " ")
	millis, header, _ := strings.Cut(header, " ")
	ticket, owner, complete := strings.Cut(header, " ")
	deadline, err := strconv.ParseInt(millis, 10, 64)
	if !whole || !complete || version != formatVersion || len(revision) != lease.TokenLen || err != nil {
		return errFormat
	}
	r.revision, r.deadline, r.ticket, r.owner, r.body = revision, deadline, ticket, owner, body
	return nil
}
