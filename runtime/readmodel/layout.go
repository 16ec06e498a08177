package readmodel

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
)

const (
	// A list asks every partition, so there are no more than the masters of a large Cluster.
	shardedPartitions = 16
	slotsPerPartition = 16384 / shardedPartitions
)

// A partition is the share of a model that one script can change: some rows,
// with their versions and index entries. So no write is ever half done.
type partition struct {
	rows   string // the start of each row's key
	ledger string // a hash from id to record, and the feed's own "~" fields
	index  string // a sorted set of the entries of all indexes
	graves string // a sorted set of the tombstones that will expire
}

// layout names the keys of one model.
type layout struct {
	prefix     string // of all of them
	partitions []partition
	leader     string
}

func newLayout(prefix string, sharded bool) (l layout) {
	tags := []string{""}
	if sharded {
		tags = partitionTags()
	}
	for _, tag := range tags {
		at := prefix + tag
		l.partitions = append(l.partitions, partition{rows: at + "row:", ledger: at + "ledger", index: at + "index", graves: at + "graves"})
	}
	l.prefix, l.leader = prefix, prefix+tags[0]+"leader"
	return l
}

// partitionTags has one hash tag in each run of 1,024 slots, so that masters with
// equal shares of the slots get equal shares of the rows.
var partitionTags = sync.OnceValue(func() []string {
	tags := make([]string, shardedPartitions)
	for n, missing := 0, len(tags); missing > 0; n++ {
		tag := "{p" + strconv.Itoa(n) + "}:"
		if i := hub.Slot(tag) / slotsPerPartition; tags[i] == "" {
			tags[i] = tag
			missing--
		}
	}
	return tags
})

func (l *layout) partitionOf(id string) int {
	if len(l.partitions) == 1 {
		return 0
	}
	return hub.Slot(id) / slotsPerPartition
}

func (l *layout) rowKey(id string) string { return l.partitions[l.partitionOf(id)].rows + id }

// appendID appends the row's key columns, escaped and joined by colons.
func (m *mapping[T]) appendID(b []byte, row *T) ([]byte, error) {
	for n, i := range m.key {
		if n > 0 {
			b = append(b, ':')
		}
		start := len(b)
		var err error
		if b, err = m.columns[i].format(b, row); err != nil {
			return b, fmt.Errorf("key column %s: %w", m.names[i], err)
		}
		b = escapeTail(b, start)
	}
	return b, nil
}

// escapeTail turns b[start:] into a key part.
func escapeTail(b []byte, start int) []byte {
	end := len(b)
	if end == start { // b may be nil, which key.Bytes would write as NULL
		return b
	}
	b = key.Bytes(b, b[start:end:end])
	return append(b[:start], b[end:]...)
}

// An index entry is "column value rank id". No part holds a space, which sorts
// before all that they do hold, so one value's entries lie together in key order.

// appendEntryPrefix appends "column value ", given what a Kind's format returned.
func appendEntryPrefix(b []byte, column string, format func([]byte) ([]byte, error)) ([]byte, error) {
	b = append(key.Escape(b, column), ' ')
	start := len(b)
	b, err := format(b)
	switch {
	case errors.Is(err, errNull):
		return append(key.Nil(b[:start]), ' '), nil
	case err != nil:
		return b, fmt.Errorf("column %s: %w", column, err)
	}
	return append(escapeTail(b, start), ' '), nil
}

// appendRank appends text that sorts as the row's key does.
func (m *mapping[T]) appendRank(b []byte, row *T, id []byte) []byte {
	if len(m.key) == 1 && m.columns[m.key[0]].digits == nil {
		return b // the id that follows does
	}
	for _, i := range m.key {
		var part []byte
		part, id, _ = bytes.Cut(id, []byte(":"))
		if digits := m.columns[i].digits; digits != nil {
			b = shortenDigits(digits(b, row), len(b))
		} else {
			b = append(append(b, part...), '!')
		}
	}
	return b
}

// shortenDigits replaces the leading "1000…" of the version at b[start:] by a
// letter that counts the digits left. A negative number stays whole.
func shortenDigits(b []byte, start int) []byte {
	if b[start] == '0' {
		return b
	}
	rest := b[start:]
	if rest[0] == '1' {
		rest = bytes.TrimLeft(rest[1:], "0")
	}
	return slices.Replace(b, start, len(b)-len(rest), 'a'+byte(len(rest)))
}

func idOfEntry(entry string) string { return entry[strings.LastIndexByte(entry, ' ')+1:] }
