package fence

import (
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	// maxWatched keeps the search among watched tags short. A write with more reads them after its inner call.
	maxWatched = 32
	// watchSlack has a watched token outlast an entry that is stored when the write ends.
	watchSlack = time.Minute
)

// Watch is a tag whose token a write reads before its inner call, as a load does.
// An entry stamped with that token is valid only if no write touched the tag
// since, so storing it needs no round trip of its own.
type Watch struct {
	Tag string
	// TTL is how long the entry is expected to stay.
	TTL time.Duration
}

type watched struct {
	Watch
	token string
}

// watch returns the steps that read those of the tags which the write does not evict.
func (w *Write) watch(watches []Watch) (reads []step) {
	for _, watch := range watches {
		if len(w.watched) < maxWatched && w.find(watch.Tag) < 0 && w.watching(watch.Tag) == nil {
			w.watched = append(w.watched, watched{Watch: watch})
			reads = append(reads, tokenStep(watch.Tag, w.writer, watch.TTL+watchSlack))
		}
	}
	return reads
}

func (w *Write) noteTokens(results []hub.Result[stepReply]) {
	for i, r := range results {
		w.watched[i].token = r.Value.value
	}
}

func (w *Write) watching(tag string) *watched {
	if i := slices.IndexFunc(w.watched, func(t watched) bool { return t.Tag == tag }); i >= 0 {
		return &w.watched[i]
	}
	return nil
}

// foresaw reports whether the put's key was fenced, and all its tokens were read, before the inner call.
func (w *Write) foresaw(p Put) bool {
	if i := w.find(p.Key); i < 0 || i >= w.early || hub.Uptime()-w.began.Uptime > watchSlack {
		return false
	}
	return !slices.ContainsFunc(p.Tags, func(tag string) bool {
		t := w.watching(tag)
		return t == nil || !IsToken(t.token) || w.find(tag) >= 0
	})
}

func (w *Write) tokensOf(tags []string) []string {
	tokens := make([]string, len(tags))
	for i, tag := range tags {
		tokens[i] = w.watching(tag).token
	}
	return tokens
}
