//go:build unix

package proving

import (
	"context"
	"fmt"
	"time"
)

// auditLag is how many writes wait for their audit, so that some span the start of any fault.
const auditLag = 3

// journal is the workload of a primitive that stores things. Each round writes
// a new id and audits earlier ones. A write took effect at most once, and one
// that was acknowledged is there unless Redis has lost data since.
type journal struct {
	fleet *fleet
	name  string
	write func(ctx context.Context, id int64) error
	// count returns how often the write has taken effect.
	count func(ctx context.Context, id int64) (int64, error)
	erase func(ctx context.Context, id int64) error
	// last, if set, is a further check once all is audited.
	last func(ctx context.Context) error

	late     bool // writes take effect in the background
	lossless bool // even a loss of data is no excuse
	repeats  bool // a loss of data may make a write run again

	entries []entry
}

type entry struct {
	id           int64
	began        time.Time
	acknowledged bool
	audited      bool
}

func (j *journal) workload() workload {
	round := func(ctx context.Context, id int64) error {
		began := time.Now()
		err := j.write(ctx, id)
		j.entries = append(j.entries, entry{id: id, began: began, acknowledged: err == nil})
		if !j.fleet.tolerates(err) && j.excused(began) {
			err = degraded("data was lost in the middle of a write")
		}
		return join(err, j.auditDownTo(ctx, auditLag))
	}
	settle := func(ctx context.Context) error {
		if err := j.auditDownTo(ctx, 0); err != nil || j.last == nil {
			return err
		}
		return j.last(ctx)
	}
	return workload{j.name, round, settle}
}

func (j *journal) excused(since time.Time) bool {
	return !j.lossless && j.fleet.damage.since(since, lost, rolledBack)
}

// auditDownTo audits a few entries at most, so that a backlog makes no round long.
func (j *journal) auditDownTo(ctx context.Context, keep int) error {
	for range 8 {
		if len(j.entries) <= keep {
			return nil
		}
		e := &j.entries[0]
		if !e.audited {
			if err := j.audit(ctx, e); err != nil {
				return err
			}
			e.audited = true
		}
		if err := j.erase(ctx, e.id); err != nil {
			return err
		}
		j.entries = j.entries[1:]
	}
	return degraded("audits are behind")
}

func (j *journal) audit(ctx context.Context, e *entry) error {
	times, err := j.count(ctx, e.id)
	switch {
	case err != nil && (j.fleet.tolerates(err) || !j.excused(e.began)):
		return err
	case times > 1 && (!j.repeats || !j.excused(e.began)):
		return fmt.Errorf("write %d took effect %d times", e.id, times)
	case times > 0 || !e.acknowledged || j.excused(e.began):
		return nil
	case j.late:
		return degraded(fmt.Sprintf("write %d has not arrived", e.id))
	}
	return fmt.Errorf("write %d was acknowledged and is lost", e.id)
}

func onceIf(there bool) int64 {
	if there {
		return 1
	}
	return 0
}
