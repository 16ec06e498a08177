package cache

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

// An entry's key holds a fence, or one of:
//
//	entry  "~V", stamp (8), expiry in Unix ms (6), lead in ms (4), form (1),
//	       number of result tags (2), their ids (16 each), payload
//	lease  "~L", stamp of the tags (8), random (11), deadline in ms (13 digits),
//	       and the entry that is being refreshed, if any
//
// Numbers are little-endian. A stamp hashes formatVersion, the fingerprint and
// the token of each tag, so an entry is valid exactly if a reader gets the same one.
const (
	formatVersion = 1

	entryMark = "~V"
	headerLen = 23
	maxTags   = 1<<16 - 1

	leaseMark  = "~L"
	leaseIDLen = len(leaseMark) + 8 + lease.TokenLen
	leaseLen   = leaseIDLen + 13
)

// form says what a payload is.
type form uint8

const (
	formValue   form = iota // from the codec
	formPacked              // a value, compressed by S2; only Redis holds this form
	formOmitted             // empty: a batch left the key out
	formError               // plus the index in Spec.NotFound: text length (4), text, the error's data

	maxNotFound = 255 - int(formError)
)

// record is a result in the form that callers can share.
type record struct {
	form    form
	payload string
}

type entry struct {
	record
	stamp   uint64
	expires int64  // Unix ms on Redis's clock
	lead    uint32 // how many ms before that a refresh is due
	tagIDs  string
}

func (e *entry) encode() string {
	var header [headerLen]byte
	stored := e.packed()
	b := binary.LittleEndian.AppendUint64(append(header[:0], entryMark...), e.stamp)
	b = binary.LittleEndian.AppendUint64(b, uint64(e.expires))[:len(b)+6]
	b = append(binary.LittleEndian.AppendUint32(b, e.lead), byte(stored.form))
	b = binary.LittleEndian.AppendUint16(b, uint16(len(e.tagIDs)/fence.TagIDLen))
	return string(b) + e.tagIDs + stored.payload
}

// parseEntry returns the entry that a key holds, by itself or under a lease.
func parseEntry(value string) (e entry, ok bool) {
	if isLease(value) {
		value = value[leaseLen:]
	}
	if len(value) < headerLen || value[:len(entryMark)] != entryMark {
		return e, false
	}
	header := []byte(value[:headerLen])
	end := headerLen + fence.TagIDLen*int(binary.LittleEndian.Uint16(header[21:]))
	if end > len(value) {
		return e, false
	}
	return entry{
		record:  record{form(header[20]), value[end:]},
		stamp:   binary.LittleEndian.Uint64(header[2:]),
		expires: int64(binary.LittleEndian.Uint64(header[10:]) & (1<<48 - 1)),
		lead:    binary.LittleEndian.Uint32(header[16:]),
		tagIDs:  value[headerLen:end],
	}, true
}

func (e *entry) left(now time.Time) time.Duration {
	return time.Duration(min(e.expires-now.UnixMilli(), maxLifetime.Milliseconds())) * time.Millisecond
}

func (e *entry) due(left time.Duration) bool { return left.Milliseconds() <= int64(e.lead) }

func newLease(stamp uint64) string {
	var id [leaseIDLen]byte
	return string(lease.AppendToken(binary.LittleEndian.AppendUint64(append(id[:0], leaseMark...), stamp)))
}

func isLease(value string) bool { return len(value) >= leaseLen && strings.HasPrefix(value, leaseMark) }

// leaseStands reports whether value is a live lease, taken under the same tokens as stamp.
func leaseStands(value string, stamp uint64, now time.Time) bool {
	if !isLease(value) || binary.LittleEndian.Uint64([]byte(value[2:10])) != stamp {
		return false
	}
	deadline, _ := strconv.ParseInt(value[leaseIDLen:leaseLen], 10, 64)
	left := deadline - now.UnixMilli()
	return left > 0 && left < time.Minute.Milliseconds()
}

// mix folds n into a stamp.
func mix(stamp, n uint64) uint64 {
	return bits.RotateLeft64((stamp^n)*0x9e3779b97f4a7c15, 31) * 0xbf58476d1ce4e5b9
}

// stampWith folds tokens into a stamp. It is false if one is missing or fenced.
func stampWith(stamp uint64, tokens []string) (uint64, bool) {
	for _, token := range tokens {
		if !fence.IsToken(token) {
			return 0, false
		}
		stamp = mix(stamp, xxhash.Sum64String(token))
	}
	return stamp, true
}
