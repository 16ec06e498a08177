package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
)

var errTooManyTags = errors.New("the result has more than 65,535 tags")

// answer gives the lookup a copy of its own of the recorded result, if it can.
func (m *Method[K, V]) answer(l *lookup[K, V], r record) bool {
	var value V
	var notFound error
	switch {
	case r.form == formValue:
		var err error
		if value, err = m.spec.Codec.Parse(r.payload); err != nil {
			m.hub.Report(eventCorrupt, m.spec.Keys.Name, err)
			return false
		}
	case l.batch:
	case r.form == formOmitted:
		var known bool
		if known, notFound = m.omission(); !known {
			return false
		}
	default:
		if notFound = m.revive(r); notFound == nil {
			return false
		}
	}
	l.value, l.err, l.omitted, l.state = value, notFound, r.form != formValue, answered
	return true
}

// omission returns how the method itself would say that a key is missing, if that is known.
func (m *Method[K, V]) omission() (known bool, err error) {
	for _, notFound := range m.spec.NotFound {
		if notFound.sentinel != nil {
			return true, notFound.sentinel
		}
	}
	var zero V
	return len(m.spec.NotFound) == 0 && m.spec.Missing != nil && m.spec.Missing(zero), nil
}

func (m *Method[K, V]) revive(r record) error {
	index := int(r.form - formError)
	if index >= len(m.spec.NotFound) || len(r.payload) < 4 {
		return nil
	}
	length, rest := uint64(binary.LittleEndian.Uint32([]byte(r.payload[:4]))), r.payload[4:]
	if length > uint64(len(rest)) {
		return nil
	}
	return m.spec.NotFound[index].revive(rest[:length], rest[length:])
}

// notFound reports whether an answered lookup has no value.
func (m *Method[K, V]) notFound(l *lookup[K, V]) bool {
	return l.omitted || l.err != nil || m.spec.Missing != nil && m.spec.Missing(l.value)
}

func (m *Method[K, V]) notFoundIndex(err error) int {
	return slices.IndexFunc(m.spec.NotFound, func(n NotFound) bool { return n.matches(err) })
}

// outcomeOf encodes what a load put in the lookup.
func (m *Method[K, V]) outcomeOf(ctx context.Context, l *lookup[K, V]) outcome {
	o := outcome{state: shareable}
	var err error
	switch {
	case l.omitted:
		o.form = formOmitted
	case l.err == nil:
		o.payload = build(func(b []byte) []byte {
			b, err = m.spec.Codec.Append(b, l.value)
			return b
		})
	case ctx.Err() != nil || errors.Is(l.err, call.ErrRefused):
		return outcome{} // the failure is this caller's own
	case l.batch:
		return outcome{state: shareable, err: l.err, ofBatch: true}
	default:
		index := m.notFoundIndex(l.err)
		if index < 0 {
			return outcome{state: shareable, err: l.err}
		}
		text := l.err.Error()
		var data []byte
		data, err = m.spec.NotFound[index].encode(append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...), l.err)
		o.record = record{formError + form(index), string(data)}
	}
	if err != nil {
		m.hub.Report(eventUncacheable, m.spec.Keys.Name, err)
		return outcome{state: uncopyable}
	}
	return o
}

// draft returns the entry for a result, but for its stamp and expiry, and its
// lifetime, which is zero if it is not to be stored.
func (m *Method[K, V]) draft(l *lookup[K, V], o outcome) (e entry, life time.Duration) {
	if o.state != shareable || o.err != nil || m.withheld() {
		return e, 0
	}
	life = m.config.TTL
	switch {
	case m.notFound(l):
		life = min(life, m.config.NotFoundTTL)
	case m.spec.If != nil && !m.spec.If(l.k, l.value):
		return e, 0
	case m.spec.TTL != nil:
		life = min(m.spec.TTL(l.k, l.value), maxLifetime)
	}
	if life < time.Millisecond {
		return e, 0
	}
	life -= time.Duration(float64(life) * m.config.Jitter * rand.Float64())
	// A refresh is due in the last fifth of the lifetime.
	e = entry{record: o.record, lead: uint32(min(life.Milliseconds()/5, math.MaxUint32))}
	if m.spec.ResultTags != nil && o.form == formValue {
		if e.tagIDs = tagIDs(m.spec.ResultTags(l.k, l.value)); len(e.tagIDs) > maxTags*fence.TagIDLen {
			m.hub.Report(eventUncacheable, m.spec.Keys.Name, errTooManyTags)
			return e, 0
		}
	}
	return e, life
}

func tagIDs(tags []string) string {
	ids := make([]string, len(tags))
	for i, tag := range tags {
		ids[i] = fence.TagID(tag)
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), "")
}
