package bloom

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/observe"
)

var errLapsed = errors.New("a write ended without adding its key")

// verdict is what the bitmap says of one key. The zero verdict lets it through.
type verdict struct {
	unset bool
	// The server's time and that of its oldest open intent, in microseconds.
	now, oldest float64
}

// Absent reports whether the key surely does not exist. While writes are under
// way whose keys are not known yet, it waits up to 100 ms for them. It is false
// in a transaction, under cache.Bypass and when Redis fails.
func (f *Filter[K]) Absent(ctx context.Context, k K) bool {
	span := f.singles.Begin(ctx)
	absent := f.absent(span.Context, k)
	span.End(outcomeOf(absent))
	return absent
}

func outcomeOf(absent bool) observe.Outcome {
	if absent {
		return observe.NotFound
	}
	return observe.OK
}

func (f *Filter[K]) absent(ctx context.Context, k K) bool {
	hash, ok := f.hash(k)
	if !ok || f.present.has(hash) || skips(ctx) {
		return false
	}
	first, err := f.checks.Do(ctx, hash)
	if err != nil || !first.unset {
		return false
	}
	return first.oldest > first.now || f.outwait(ctx, []uint64{hash}, []verdict{first})[0]
}

// Possible returns, in order, those of the ids whose keys are not absent.
func Possible[ID, K any](ctx context.Context, f *Filter[K], ids []ID, keyOf func(ID) K) []ID {
	span := f.batches.Begin(ctx)
	kept := sift(span.Context, f, ids, keyOf)
	span.End(outcomeOf(len(kept) == 0))
	return kept
}

func sift[ID, K any](ctx context.Context, f *Filter[K], ids []ID, keyOf func(ID) K) []ID {
	var hashes []uint64
	var places []int
	for i, id := range ids {
		if hash, ok := f.hash(keyOf(id)); ok && !f.present.has(hash) {
			hashes, places = append(hashes, hash), append(places, i)
		}
	}
	if len(hashes) == 0 || skips(ctx) {
		return ids
	}
	absent := make([]bool, len(ids))
	for i, is := range f.outwait(ctx, hashes, f.check(ctx, hashes)) {
		absent[places[i]] = is
	}
	possible := make([]ID, 0, len(ids))
	for i, id := range ids {
		if !absent[i] {
			possible = append(possible, id)
		}
	}
	return possible
}

func skips(ctx context.Context) bool {
	info := call.From(ctx)
	return info.Bypass || info.InTransaction()
}

func (f *Filter[K]) check(ctx context.Context, hashes []uint64) []verdict {
	verdicts := make([]verdict, len(hashes))
	for i, result := range f.checks.DoAll(ctx, hashes) {
		verdicts[i] = result.Value
	}
	return verdicts
}

// outwait reports which keys are still unset once the intents that were open at
// the first look have closed. Any of those may have committed one of the keys.
func (f *Filter[K]) outwait(ctx context.Context, hashes []uint64, first []verdict) []bool {
	absent, latest := make([]bool, len(hashes)), first
	for pause, waited := time.Millisecond, time.Duration(0); ; pause, waited = 2*pause, waited+pause {
		again := false
		for i, v := range latest {
			absent[i] = absent[i] || v.unset && first[i].unset && v.oldest > first[i].now
			again = again || v.unset && !absent[i] && v.age() < f.patience
		}
		if !again || waited >= f.patience || !hub.Sleep(ctx, min(pause, f.patience-waited)) {
			return absent
		}
		latest = f.check(ctx, hashes)
	}
}

// age is that of the oldest open intent, or zero.
func (v verdict) age() time.Duration { return time.Duration(max(v.now-v.oldest, 0)) * time.Microsecond }

func (f *Filter[K]) buildCheck(hashes []uint64) hub.Command {
	packed := make([]byte, 0, hashSize*len(hashes))
	for _, hash := range hashes {
		packed = binary.BigEndian.AppendUint64(packed, hash)
	}
	c := checkScript.Begin(checkKeys, 2)
	c.Args, c.Flat = append(c.Args, &f.keys[0], &f.keys[1], &f.keys[2], packed, f.matched.Load()), true
	return c
}

func (f *Filter[K]) readCheck(reply hub.Reply, hashes []uint64, verdicts []verdict) error {
	fields := reply.Strings
	if len(fields) == 1 {
		f.hub.Report(eventOff, f.name, errors.New(fields[0]))
		return nil
	}
	if len(fields) < 2 || len(fields[1]) != len(hashes) {
		return fmt.Errorf("bloom: %s: unexpected reply %q", f.name, fields)
	}
	var unset verdict
	if len(fields) == 5 {
		now, _ := strconv.ParseFloat(fields[2], 64)
		oldest, _ := strconv.ParseFloat(fields[3], 64)
		matched, _ := strconv.ParseInt(fields[4], 10, 64)
		f.matched.Store(matched)
		if unset = (verdict{true, now, oldest}); unset.age() > f.lapse {
			f.hub.Report(eventOff, f.name, errLapsed)
		}
	}
	for i, hash := range hashes {
		if fields[1][i] == '1' {
			f.present.add(hash)
		} else {
			verdicts[i] = unset
		}
	}
	return nil
}
