package debugpage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/observe"
)

// Report is all that the page shows. In JSON a duration is a number of nanoseconds.
type Report struct {
	Namespace string `json:"namespace"`
	// Since is when the counting of calls began, and Time when it was read.
	Since time.Time `json:"since"`
	Time  time.Time `json:"time"`
	// Operations holds each method's first operation, and those others that have had calls.
	Operations []Operation `json:"operations"`
	Events     []Event     `json:"events,omitempty"`
	observe.State
}

// Operation is the calls of one operation that have ended.
type Operation struct {
	observe.Operation
	Calls uint64 `json:"calls"`
	// Outcomes counts the calls by outcome, leaving out those that have not occurred.
	Outcomes map[string]uint64 `json:"outcomes,omitempty"`
	// Failures counts the calls whose outcome is [observe.Outcome.Failed].
	Failures uint64 `json:"failures"`
	// Hits and Lookups are set for cached reads. Lookups leaves out those that bypassed the cache.
	Hits    uint64 `json:"hits,omitempty"`
	Lookups uint64 `json:"lookups,omitempty"`
	// HitRatio is Hits over Lookups, and nil without any.
	HitRatio *float64 `json:"hitRatio,omitempty"`
	// Total is the time of all calls together.
	Total time.Duration `json:"total"`
	// P50 and P99 are percentiles of their times, to within 7%.
	P50 time.Duration `json:"p50"`
	P99 time.Duration `json:"p99"`
}

// Event is the occurrences of one kind of event for one subject.
type Event struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	// Total counts from the Kit's start.
	Total uint64 `json:"total"`
	// Last is the latest one, or nil if all came before the page was made.
	Last *Occurrence `json:"last,omitempty"`
}

// Occurrence is one event.
type Occurrence struct {
	Time    time.Time `json:"time"`
	Level   string    `json:"level"`
	Message string    `json:"message"`
	// Error is the start of its cause's text; see [WithErrorTexts].
	Error string `json:"error,omitempty"`
}

// Report returns the page's figures. It makes the round trips of Kit.State.
func (p *Page) Report(ctx context.Context) Report {
	r := Report{Namespace: p.kit.Namespace(), Since: p.since, State: p.kit.State(ctx), Operations: []Operation{}}
	r.Time = time.Now()
	listed := map[[2]string]bool{}
	for _, op := range p.kit.Operations() {
		row, method := p.tally.of(op), [2]string{op.Layer, op.Name}
		if row.Calls > 0 || op.Policy != "" || !listed[method] {
			r.Operations, listed[method] = append(r.Operations, row), true
		}
	}
	slices.SortStableFunc(r.Operations, func(a, b Operation) int { return cmp.Compare(a.Name, b.Name) })
	for _, count := range p.kit.Events() {
		r.Events = append(r.Events, Event{count.Kind, count.Subject, count.Total, p.tally.last(count.Kind, count.Subject)})
	}
	if !p.errorTexts {
		r.hideErrors()
	}
	return r
}

// hideErrors replaces each text that may quote a user's data.
func (r *Report) hideErrors() {
	hide := func(text *string) {
		if *text != "" {
			*text = "(error text hidden)"
		}
	}
	for _, e := range r.Events {
		if e.Last != nil && !strings.HasPrefix(e.Kind, "redis.") {
			hide(&e.Last.Error)
		}
	}
	for _, q := range r.Queues {
		for i := range q.Letters {
			hide(&q.Letters[i].Error)
		}
	}
	for i := range r.Feeds {
		hide(&r.Feeds[i].Problem)
	}
}
