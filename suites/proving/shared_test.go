//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/idempotent"
)

// sharedWorkloads use the same keys in each process, of which this is number self.
// The parent process gets each call that Redis admitted, and checks the limits.
func (f *fleet) sharedWorkloads(self int64) (all []workload) {
	for _, l := range f.limiters() {
		l.granted = func(call span) error {
			_, err := fmt.Println("granted", l.method, call.began.UnixNano(), call.ended.UnixNano())
			return err
		}
		all = append(all, l.workload())
	}
	for _, c := range f.cachedTables() {
		all = append(all, c.sharedWorkload(self))
	}
	return append(all, f.sharedRequests())
}

// sharedWorkload has each process write a row of its own, leave the record of
// that in a file, and check its reads of all rows against their records.
func (c cachedTable) sharedWorkload(self int64) workload {
	var own cachedRow
	record := func(id int64) string { return c.source.file(id) + ".writes" }
	return workload{name: c.name, round: func(ctx context.Context, n int64) (err error) {
		if n%4 == 1 { // rows stand for longer than the local tier may lag
			err = c.write(ctx, &own, self, n)
			own.due(time.Now().Add(-c.lag))
			writeFile(record(self), own)
		}
		loads := c.source.loaded()
		for id := range int64(c.fleet.processes) {
			err = join(err, c.read(ctx, new(readFile[cachedRow](record(id))), id))
		}
		if err == nil && c.source.loaded() > loads {
			return degraded("not all were hits")
		}
		return err
	}}
}

// sharedRequests has all processes make the same request, a new one each second. It runs once at most.
func (f *fleet) sharedRequests() workload {
	charges := &f.source.charges
	return workload{name: "idempotent", round: func(ctx context.Context, _ int64) error {
		id := time.Now().Unix()
		_, err := f.a.bank.Charge(ctx, "ann", id)
		excused := f.damage.since(time.Unix(id, 0), lost, rolledBack)
		if times := charges.peek(id); times > 1 && !excused {
			return fmt.Errorf("request %d ran %d times", id, times)
		}
		if errors.Is(err, idempotent.ErrUnknown) || err != nil && excused {
			err = degraded(err.Error())
		}
		return join(err, charges.erase(ctx, id-600))
	}}
}
