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

// answer moves the lookup on to the entry's result, unless that is a not-found which cannot be put into words.
func (m *engine) answer(l *lookup, e entry, source call.Source) bool {
	var notFound error
	if known := e.form == formValue || l.batch; !known {
		if known, notFound = m.notFoundOf(e.record); !known {
			return false
		}
	}
	l.entry, l.source, l.err, l.omitted, l.state = e, source, notFound, e.form != formValue, answered
	if !l.omitted {
		l.state = found
	}
	return true
}

// decoded moves a found lookup on by the result of decoding its value.
func (m *engine) decoded(l *lookup, err error) {
	if l.state = answered; err == nil {
		return
	}
	m.report(eventCorrupt, err)
	l.state, l.keep, l.due, l.expires = vacant, false, false, 0
	if l.source != call.Redis {
		l.state = alone
	}
}

// notFoundOf returns the error, if any, that the method gives for a record without a value.
func (m *engine) notFoundOf(r record) (known bool, err error) {
	if r.form == formOmitted {
		for _, notFound := range m.notFound {
			if notFound.sentinel != nil {
				return true, notFound.sentinel
			}
		}
		return len(m.notFound) == 0 && m.zeroIsMissing, nil
	}
	index := int(r.form - formError)
	if index >= len(m.notFound) || len(r.payload) < 4 {
		return false, nil
	}
	length, rest := uint64(binary.LittleEndian.Uint32([]byte(r.payload[:4]))), r.payload[4:]
	if length > uint64(len(rest)) {
		return false, nil
	}
	err = m.notFound[index].revive(rest[:length], rest[length:])
	return err != nil, err
}

func (m *engine) notFoundIndex(err error) int {
	return slices.IndexFunc(m.notFound, func(n NotFound) bool { return n.matches(err) })
}

// conclude returns what a load leaves for other callers. It completes the
// lookup's entry, but for its stamp and expiry, and sets its life to zero if it
// is not to be stored.
func (m *engine) conclude(ctx context.Context, l *lookup) outcome {
	o := m.outcomeOf(ctx, l)
	if o.form != formValue {
		l.entry, l.missing = entry{record: o.record}, true
	}
	if l.missing {
		l.life = min(m.config.TTL, m.config.NotFoundTTL)
	}
	if len(l.entry.tagIDs) > maxTags*fence.TagIDLen {
		m.report(eventUncacheable, errTooManyTags)
		l.life = 0
	}
	if o.state != shareable || o.err != nil || l.life < time.Millisecond || m.withheld() {
		l.life = 0
	}
	l.life = min(l.life, maxLifetime)
	l.life -= time.Duration(float64(l.life) * m.config.Jitter * rand.Float64())
	// A refresh is due in the last fifth of the lifetime.
	l.entry.lead = uint32(min(l.life.Milliseconds()/5, math.MaxUint32))
	return o
}

func (m *engine) outcomeOf(ctx context.Context, l *lookup) outcome {
	o, err := outcome{state: shareable}, error(nil)
	switch {
	case l.omitted:
		o.form = formOmitted
	case l.err == nil:
		o.record, err = l.entry.record, l.encodeErr
	case ended(ctx) || errors.Is(l.err, call.ErrRefused):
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
		data, err = m.notFound[index].encode(append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...), l.err)
		o.record = record{formError + form(index), string(data)}
	}
	if err != nil {
		m.report(eventUncacheable, err)
		return outcome{state: uncopyable}
	}
	return o
}

// ended also reads the clock: a driver that sets its socket's deadline from ctx can fail before ctx's timer fires.
func ended(ctx context.Context) bool {
	deadline, has := ctx.Deadline()
	return ctx.Err() != nil || has && time.Until(deadline) <= 0
}

func tagIDs(tags []string) string {
	ids := make([]string, len(tags))
	for i, tag := range tags {
		ids[i] = fence.TagID(tag)
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), "")
}
