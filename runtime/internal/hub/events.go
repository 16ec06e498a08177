package hub

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// quietPeriod is how long an event stays out of the log after it was written.
const quietPeriod = 10 * time.Second

// Event is a kind of thing that operators should hear of. Packages declare theirs as variables.
type Event struct {
	Kind    string // such as "cache.corrupt"
	Level   slog.Level
	Message string
}

// Count says how often an event happened to one subject.
type Count struct {
	// Kind names the event, such as "cache.corrupt".
	Kind string
	// Subject is the method, group or node that it happened to.
	Subject string
	// Total counts from the Kit's start.
	Total uint64
}

type events struct {
	log *slog.Logger

	mu      sync.Mutex
	tallies map[[2]string]*tally
}

type tally struct {
	total, logged uint64
	quietUntil    time.Duration
}

// Report counts an event, tells the observers and logs it, at most once per quiet
// period for each subject. A subject is the name of a method or the like, never a
// user's data.
func (h *Hub) Report(event Event, subject string, err error) {
	times := h.events.add(event.Kind, subject)
	h.watchers.tell(event, subject, err)
	if times == 0 {
		return
	}
	attrs := []slog.Attr{slog.String("event", event.Kind), slog.String("subject", subject), slog.Uint64("times", times)}
	if err != nil {
		attrs = append(attrs, slog.Any("error", err))
	}
	cmp.Or(h.events.log, slog.Default()).LogAttrs(context.Background(), event.Level, "rediskit: "+event.Message, attrs...)
}

// add returns how many occurrences a log line would now stand for, or zero to stay quiet.
func (e *events) add(kind, subject string) uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	id := [2]string{kind, subject}
	t := e.tallies[id]
	if t == nil {
		if e.tallies == nil {
			e.tallies = map[[2]string]*tally{}
		}
		t = new(tally)
		e.tallies[id] = t
	}
	t.total++
	now := Uptime()
	if now < t.quietUntil {
		return 0
	}
	times := t.total - t.logged
	t.logged, t.quietUntil = t.total, now+quietPeriod
	return times
}

// Counts returns the totals of all events so far, sorted by kind and subject.
func (h *Hub) Counts() []Count {
	h.events.mu.Lock()
	defer h.events.mu.Unlock()
	counts := make([]Count, 0, len(h.events.tallies))
	for id, t := range h.events.tallies {
		counts = append(counts, Count{Kind: id[0], Subject: id[1], Total: t.total})
	}
	slices.SortFunc(counts, func(a, b Count) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
	return counts
}
