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
func (w *Write) writeThrough(puts []Put) error {
	disturbed := w.placeLate()
	stored := make(map[string]bool, len(puts))
	for _, put := range puts {
		stored[put.Key] = true
	}
	others := slices.DeleteFunc(slices.Clone(w.targets), func(t Target) bool { return stored[t.Key] })
	tokens, othersErr := w.releaseForTokens(others, puts)

	var entries []Target
	var releases, sets []step
	for _, put := range slices.Backward(puts) { // the last value for a key counts
		if !stored[put.Key] {
			continue
		}
		stored[put.Key] = false
		entry := put.build(tokens, disturbed)
		if i := w.find(put.Key); i >= 0 {
			release := w.targets[i].on(stepRelease, w.writer, put.TTL)
			release.entry = entry
			entries, releases = append(entries, w.targets[i]), append(releases, release)
		} else if entry != "" {
			sets = append(sets, step{key: put.Key, what: string(stepSet) + "e", ms: Millis(put.TTL), entry: entry})
		}
		if entry != "" {
			// Tags that this write evicted would otherwise end before the entry.
			for _, tag := range put.Tags {
				if w.find(tag) >= 0 {
					sets = append(sets, tokenStep(tag, w.writer, put.TTL))
				}
			}
		}
	}
	results := w.fences.steps.DoAll(context.Background(), append(releases, sets...))
	return cmp.Or(w.keepFailed(entries, results, 0), othersErr)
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
func (w *Write) releaseForTokens(targets []Target, puts []Put) (map[string]string, error) {
	steps := w.stepsOn(targets, stepRelease, 0)
	for _, put := range puts {
		for _, tag := range put.Tags {
			if w.find(tag) < 0 {
				steps = append(steps, tokenStep(tag, w.writer, put.TTL))
			}
		}
	}
	results := w.fences.steps.DoAll(context.Background(), steps)
	tokens := make(map[string]string, len(steps))
	for i, r := range results {
		if r.Err == nil && (i < len(targets) || w.fences.quietSince(w.began, steps[i].key, r.Value)) {
			tokens[steps[i].key] = r.Value.value
		}
	}
	return tokens, w.keepFailed(targets, results, 0)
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
