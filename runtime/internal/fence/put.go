package fence

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Put is an entry that a write stores.
type Put struct {
	// Key is where the entry goes. Unless it is a target, Guard is among Tags.
	Key string
	// Guard is the tag that every write to the entry fences along with it.
	Guard string
	// Tags are those that the entry depends on.
	Tags []string
	// Entry builds the entry from the tokens of Tags.
	Entry func(tokens []string) string
	TTL   time.Duration
}

// writeThrough evicts the targets, and stores each put if no other write has
// touched it or its tags since this one began. The order of two writes' commits
// is unknown, so after an overlap neither value may be stored.
func (w *Write) writeThrough(ctx context.Context, puts []Put) error {
	disturbed := w.placeLate()
	stored := make(map[string]bool, len(puts))
	for _, put := range puts {
		stored[put.Key] = true
	}
	// The targets that are yet to be released, and the steps that do so.
	targets := slices.DeleteFunc(slices.Clone(w.targets), func(t Target) bool { return stored[t.Key] })
	var releases, sets []step
	var tokens map[string]string
	var othersErr error
	foreseen := !slices.ContainsFunc(puts, func(p Put) bool { return !w.foresaw(p) })
	if foreseen {
		releases = w.stepsOn(targets, stepRelease, 0)
	} else {
		tokens, othersErr = w.releaseForTokens(ctx, targets, puts)
		targets = nil
	}

	for _, put := range slices.Backward(puts) { // the last value for a key counts
		if !stored[put.Key] {
			continue
		}
		stored[put.Key] = false
		var entry string
		if foreseen {
			entry = put.Entry(w.tokensOf(put.Tags))
		} else {
			entry = put.build(tokens, disturbed)
		}
		if i := w.find(put.Key); i >= 0 {
			release := w.targets[i].on(stepRelease, w.writer, put.TTL)
			release.entry = entry
			targets, releases = append(targets, w.targets[i]), append(releases, release)
		} else if entry != "" {
			sets = append(sets, step{key: put.Key, letter: stepSet, ms: Millis(put.TTL), entry: entry})
		}
		for _, tag := range put.Tags {
			// Tags that this write evicted, or watched for a shorter time, would end before the entry.
			if entry != "" && (w.find(tag) >= 0 || foreseen && w.watching(tag).TTL < put.TTL) {
				sets = append(sets, tokenStep(tag, w.writer, put.TTL))
			}
		}
	}
	results := w.fences.steps.DoAll(ctx, append(releases, sets...))
	return cmp.Or(w.keepFailed(ctx, targets, results, 0), othersErr)
}

// placeLate fences the targets that only the call revealed, and returns the
// tags among them that another write may have had in the meantime.
func (w *Write) placeLate() map[string]bool {
	disturbed := map[string]bool{}
	late := w.targets[w.placed:]
	for i, r := range w.place(context.Background()) {
		if late[i].Tag && (r.Err != nil || !w.fences.quietSince(w.began, late[i].Key, r.Value)) {
			disturbed[late[i].Key] = true
		}
	}
	return disturbed
}

// releaseForTokens evicts the targets. It returns the tokens of those tags,
// among them and the puts', that no other write has touched.
func (w *Write) releaseForTokens(ctx context.Context, targets []Target, puts []Put) (map[string]string, error) {
	steps := w.stepsOn(targets, stepRelease, 0)
	for _, put := range puts {
		for _, tag := range put.Tags {
			if w.find(tag) < 0 {
				steps = append(steps, tokenStep(tag, w.writer, put.TTL))
			}
		}
	}
	results := w.fences.steps.DoAll(ctx, steps)
	tokens := make(map[string]string, len(steps))
	for i, r := range results {
		if r.Err == nil && (i < len(targets) || w.fences.quietSince(w.began, steps[i].key, r.Value)) {
			tokens[steps[i].key] = r.Value.value
		}
	}
	return tokens, w.keepFailed(ctx, targets, results, 0)
}

// build returns the entry, or nothing if another write may have overlapped.
func (p Put) build(tokens map[string]string, disturbed map[string]bool) string {
	values := make([]string, 0, len(p.Tags)+1)
	for _, tag := range append(slices.Clip(p.Tags), p.Guard) {
		if !IsToken(tokens[tag]) || disturbed[tag] {
			return ""
		}
		values = append(values, tokens[tag])
	}
	return p.Entry(values[:len(p.Tags)])
}
