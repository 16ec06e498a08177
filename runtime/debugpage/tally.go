package debugpage

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/observe"
)

// tally is the page's observer.
type tally struct {
	operations sync.Map // *observe.Operation to *counters
	events     sync.Map // kind and subject to occurrence
}

type counters struct {
	outcomes [observe.Outcomes]atomic.Uint64
	total    atomic.Int64
	times    histogram
	end      observe.End // add, bound once so that a call allocates nothing
}

// occurrence keeps the error as it is, since an outage has many events and few readers.
type occurrence struct {
	observe.Event
	at time.Time
}

func (t *tally) Begin(ctx context.Context, op *observe.Operation) (context.Context, observe.End) {
	found, ok := t.operations.Load(op)
	if !ok {
		c := new(counters)
		c.end = c.add
		found, _ = t.operations.LoadOrStore(op, c)
	}
	return ctx, found.(*counters).end
}

func (c *counters) add(outcome observe.Outcome, took time.Duration) {
	c.times.add(took)
	c.total.Add(int64(took))
	c.outcomes[outcome].Add(1)
}

func (t *tally) Event(e observe.Event) {
	t.events.Store([2]string{e.Kind, e.Subject}, occurrence{e, time.Now()})
}

func (t *tally) last(kind, subject string) *Occurrence {
	found, ok := t.events.Load([2]string{kind, subject})
	if !ok {
		return nil
	}
	o := found.(occurrence)
	last := &Occurrence{Time: o.at, Level: o.Level.String(), Message: o.Message}
	if o.Err != nil {
		last.Error = fmt.Sprintf("%.300v", o.Err)
	}
	return last
}

func (t *tally) of(op *observe.Operation) Operation {
	row := Operation{Operation: *op}
	found, ok := t.operations.Load(op)
	if !ok {
		return row
	}
	c := found.(*counters)
	var counts [observe.Outcomes]uint64
	row.Outcomes = map[string]uint64{}
	for outcome := range observe.Outcome(observe.Outcomes) {
		n := c.outcomes[outcome].Load()
		if counts[outcome] = n; n > 0 {
			row.Outcomes[outcome.String()] = n
		}
		if row.Calls += n; outcome.Failed() {
			row.Failures += n
		}
	}
	if op.Layer == "cache" && (op.Action == "get" || op.Action == "getmany") {
		row.Hits, row.Lookups = counts[observe.LocalHit]+counts[observe.RedisHit], row.Calls-counts[observe.Bypass]
	}
	if row.Lookups > 0 {
		row.HitRatio = new(float64(row.Hits) / float64(row.Lookups))
	}
	row.Total, row.P50, row.P99 = time.Duration(c.total.Load()), c.times.quantile(0.5), c.times.quantile(0.99)
	return row
}
