package discovery

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// roster is what a watcher believes about a service. Times are hub.Uptimes.
//
// After trouble with Redis, an entry that is missing may just not have been
// renewed yet. So it is kept for one lease from then, unless it said goodbye.
type roster struct {
	service  string
	version  string
	entries  map[string]*entry // by member
	missing  map[string]*entry // kept although Redis lacks them
	troubled bool
	calmAt   time.Duration // of the first read after trouble; zero if there was none
}

// update takes in a read, and the tokens of entries that left. It reports
// whether the entries may have changed, and why some could not be parsed.
func (r *roster) update(now time.Duration, version string, members, left []string) (changed bool, unreadable error) {
	if r.troubled || r.version != "" && epochOf(version) != epochOf(r.version) {
		r.troubled, r.calmAt = false, now
	}
	if changed = version != r.version; changed {
		r.version, unreadable = version, r.replace(members)
	}
	if len(left) > 0 {
		// A goodbye can overtake the read that lacks its entry, so the mark waits on the entry.
		r.markLeft(left)
	}
	for member, e := range r.missing {
		if r.calmAt == 0 || now >= r.calmAt+e.lease() || e.left {
			delete(r.missing, member)
			changed = true
		}
	}
	return changed, unreadable
}

func (r *roster) markLeft(tokens []string) {
	slices.Sort(tokens)
	for _, entries := range []map[string]*entry{r.entries, r.missing} {
		for _, e := range entries {
			if _, found := slices.BinarySearch(tokens, e.Token); found {
				e.left = true
			}
		}
	}
}

func epochOf(version string) string {
	epoch, _, _ := strings.Cut(version, " ")
	return epoch
}

func (r *roster) replace(members []string) (unreadable error) {
	previous := r.missing
	if previous == nil {
		previous = map[string]*entry{}
	}
	maps.Copy(previous, r.entries)
	r.entries = make(map[string]*entry, len(members))
	for _, member := range members {
		e, known := previous[member]
		if !known {
			var err error
			if e, err = parseEntry(r.service, member); err != nil {
				unreadable = err
				continue
			}
		}
		r.entries[member] = e
		delete(previous, member)
	}
	r.missing = previous
	return unreadable
}

// instances returns the latest registration of each ID, sorted by ID.
func (r *roster) instances() []Instance {
	entries := slices.AppendSeq(slices.Collect(maps.Values(r.entries)), maps.Values(r.missing))
	slices.SortFunc(entries, func(a, b *entry) int {
		return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(b.Since, a.Since), strings.Compare(a.Token, b.Token))
	})
	entries = slices.CompactFunc(entries, func(a, b *entry) bool { return a.ID == b.ID })
	instances := make([]Instance, len(entries))
	for i, e := range entries {
		instances[i] = e.Instance
	}
	return instances
}

// patience returns how long until a missing entry is to be dropped, or limit if that is sooner.
func (r *roster) patience(now, limit time.Duration) time.Duration {
	for _, e := range r.missing {
		limit = min(limit, r.calmAt+e.lease()-now)
	}
	return limit
}
