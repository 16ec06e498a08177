package readmodel

import (
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

//go:embed write.lua
var writeSource string

// widestCall is the most columns that a Lua call can list, with its 250 registers.
const widestCall = 64

// newWriteScript returns write.lua with the model's own values in it.
func (m *mapping[T]) newWriteScript(tombstones time.Duration) *hub.Script {
	lifetime := (tombstones + time.Millisecond - 1).Milliseconds()
	if m.version < 0 {
		lifetime = -1 // only a feed writes, and it does so in order
	}
	masks := "0"
	if m.nullable {
		masks = "1"
	}
	var names, pairs []string
	for c, column := range m.names {
		var name []byte
		for i := range len(column) {
			name = fmt.Appendf(name, `\%03d`, column[i]) // so that any name stays text
		}
		names, pairs = append(names, fmt.Sprintf("'%s'", name)), append(pairs, fmt.Sprintf("'%s', ARGV[at + %d]", name, c+1))
	}
	row := strings.Join(pairs, ", ")
	if len(m.names) > widestCall {
		row = "unpack({" + row + "})"
	}
	values := strings.NewReplacer("WIDTH", strconv.Itoa(len(m.names)), "MASKS", masks,
		"NAMES", strings.Join(names, ", "), "ROW", row, "LIFETIME", strconv.FormatInt(lifetime, 10))
	return hub.NewScript(values.Replace(writeSource)).Repeatable()
}

// The states of a record, which write.lua explains.
const (
	statePut       = 'r'
	stateDelete    = 'd'
	stateLogPut    = 'R'
	stateLogDelete = 'D'
	stateReused    = 'U'
	stateSweep     = 's'
	stateLogSweep  = 'S'
	stateSettle    = '!'
	stateAdopt     = '+'
	stateCheck     = '?'
)

// syncLen is the length of the full sync's number, which leads a record in the ledger.
const syncLen = 6

func isLive(state byte) bool {
	return state == statePut || state == stateLogPut || state == stateReused
}

// A write is one row's share of a call of write.lua.
type write struct {
	partition int
	size      int
	position  uint64 // in the log; zero for what does not come from one
	key, id   string
	args      []string // the record and, for a put, the values and the mask
}

// encoder gathers the pieces of a write, so that they share one allocation.
type encoder struct {
	text, mask []byte
	ends       []int
}

var encoders = sync.Pool{New: func() any { return &encoder{text: make([]byte, 0, 512)} }}

func (e *encoder) cut() { e.ends = append(e.ends, len(e.text)) }

func (e *encoder) release() {
	if cap(e.text) <= 1<<16 {
		e.text, e.mask, e.ends = e.text[:0], e.mask[:0], e.ends[:0]
		encoders.Put(e)
	}
}

// encode returns the write that gives row this state. It keeps no reference to row.
func (s *Store[K, T]) encode(state byte, row *T) (w write, err error) {
	e := encoders.Get().(*encoder)
	defer e.release()
	if e.text, err = s.appendID(e.text, row); err != nil {
		return w, err
	}
	id := e.text
	w.partition = s.partitionOf(string(id))
	e.text = append(append(e.text, s.partitions[w.partition].rows...), id...)
	keyEnd := len(e.text)

	e.text = append(e.text, state)
	if s.version >= 0 && state != stateLogDelete {
		e.text = s.columns[s.version].digits(e.text, row)
	} else {
		e.text = append(e.text, noVersion...)
	}
	if !isLive(state) {
		e.cut()
	} else if err := s.encodeLive(e, row, id); err != nil {
		return w, err
	}

	text := string(e.text)
	w.id, w.key, w.size, w.args = text[:len(id)], text[len(id):keyEnd], len(text), make([]string, len(e.ends))
	start := keyEnd
	for i, end := range e.ends {
		w.args[i], start = text[start:end], end
	}
	return w, nil
}

// encodeLive ends the record with the row's index entries, and adds its values.
func (m *mapping[T]) encodeLive(e *encoder, row *T, id []byte) (err error) {
	for _, column := range m.indexes {
		if e.text, err = m.appendEntryPrefixOf(e.text, column, row); err != nil {
			return err
		}
		e.text = append(append(append(m.appendRank(e.text, row, id), ' '), id...), '\n')
	}
	e.cut()
	for i := range m.columns {
		switch e.text, err = m.columns[i].format(e.text, row); {
		case err == nil:
		case errors.Is(err, errNull):
			for len(e.mask) < i {
				e.mask = append(e.mask, '1')
			}
			e.mask = append(e.mask, '0')
		default:
			return fmt.Errorf("column %s: %w", m.names[i], err)
		}
		e.cut()
	}
	if m.nullable {
		e.text = append(e.text, e.mask...)
		e.cut()
	}
	return nil
}

// mark returns a write that needs no more of a row than its id.
func (l *layout) mark(state byte, id string) write {
	return write{partition: l.partitionOf(id), key: l.rowKey(id), id: id, size: len(id), args: []string{string(state) + noVersion}}
}

// writeCommand returns the call that makes writes, which are all in partition p.
// feed has a feed's arguments, and is nil for dual writes.
func (s *Store[K, T]) writeCommand(p int, feed []any, writes []write) hub.Command {
	args := 1 + len(feed)
	for i := range writes {
		args += 1 + len(writes[i].args)
	}
	part := &s.partitions[p]
	c := s.script.Begin(3+len(writes), args)
	c.Key = part.ledger
	c.Args = append(c.Args, part.ledger, &part.index, &part.graves)
	for i := range writes {
		c.Args = append(c.Args, &writes[i].key)
	}
	c.Args = append(append(c.Args, len(feed)), feed...)
	for i := range writes {
		c.Args = append(c.Args, &writes[i].id)
	}
	for i := range writes {
		for j := range writes[i].args {
			c.Args = append(c.Args, &writes[i].args[j])
		}
	}
	return c
}
