//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// cachedRow is the newest write of one row, and those that a local tier may still lack.
type cachedRow []rowWrite

type rowWrite struct {
	Version      int64
	Began, Ended time.Time
	// Unsent means that the writer alone may have been cut off, which is a stated limit.
	Unsent bool
}

// due returns the last write that had returned by then, and forgets earlier ones.
func (r *cachedRow) due(by time.Time) (w rowWrite) {
	for len(*r) > 1 && (*r)[1].Ended.Before(by) {
		*r = (*r)[1:]
	}
	if len(*r) > 0 && (*r)[0].Ended.Before(by) {
		return (*r)[0]
	}
	return w
}

// cachedTable is one way to cache a table of the source.
type cachedTable struct {
	fleet        *fleet
	name, method string
	source       *table
	lag          time.Duration // how far behind another instance may be
	get          func(*RedisRows, context.Context, int64) (int64, error)
	set          func(*RedisRows, context.Context, int64, int64) error
}

func (f *fleet) cachedTables() []cachedTable {
	return []cachedTable{
		{f, "cache with tags", "Tagged", &f.source.tagged, 0, (*RedisRows).Tagged, (*RedisRows).SetTagged},
		{f, "local tier", "Local", &f.source.local, time.Second, (*RedisRows).Local, (*RedisRows).SetLocal},
		{f, "write-through", "Through", &f.source.through, 0, (*RedisRows).Through, (*RedisRows).SetThrough},
		{f, "read-through", "Ahead", &f.source.ahead, 0, (*RedisRows).Ahead, (*RedisRows).SetAhead},
		{f, "batch", "One", &f.source.batched, 0, amongOthers, (*RedisRows).SetOne},
	}
}

// amongOthers reads a row in a batch that spans a Cluster.
func amongOthers(rows *RedisRows, ctx context.Context, id int64) (int64, error) {
	all, err := rows.Many(ctx, []int64{-1, -2, id, -3, -4})
	if err == nil && len(all) != 5 {
		err = fmt.Errorf("a batch of five gave %v", all)
	}
	return all[id], err
}

// write writes on the first instance, and adds that to the row's record.
func (c cachedTable) write(ctx context.Context, row *cachedRow, id, version int64) error {
	f := c.fleet
	kept, blackout, began := f.a.events("evict.kept", c.method), f.blackout.Load(), time.Now()
	err := c.set(f.a.rows, ctx, id, version)
	unsent := !blackout && f.a.events("evict.kept", c.method) > kept
	*row = append(*row, rowWrite{version, began, time.Now(), unsent})
	return broken(err)
}

// read reads on the second instance, and compares that with the row's record.
func (c cachedTable) read(ctx context.Context, row *cachedRow, id int64) error {
	want := row.due(time.Now().Add(-c.lag))
	got, err := c.get(c.fleet.b.rows, ctx, id)
	if err == nil && got < want.Version && !want.Unsent && !c.fleet.damage.since(want.Began, rolledBack) {
		return fmt.Errorf("stale read of row %d: version %d, %v after %d was written", id, got, time.Since(want.Ended), want.Version)
	}
	return broken(err)
}

// workload writes on one instance and reads on both. No call fails, and no read
// is older than a write that returned before it, or on the other instance lag before it.
func (c cachedTable) workload() workload {
	f, source, get := c.fleet, c.source, c.get
	var rows [4]cachedRow
	read := func(ctx context.Context, id int64) error { return c.read(ctx, &rows[id], id) }
	readOwn := func(ctx context.Context, id, version int64) error {
		began := time.Now()
		got, err := get(f.a.rows, ctx, id)
		if err == nil && got != version && !f.damage.since(began.Add(-patience), rolledBack) {
			return fmt.Errorf("the writer read version %d of row %d after it wrote %d", got, id, version)
		}
		return broken(err)
	}
	// Row 0 is written only under a fault, so nothing but the replay evicts it.
	round := func(ctx context.Context, n int64) error {
		id := 1 + n/4%3
		if f.faulty.Load() && n%2 == 0 {
			id = 0
		}
		err := join(read(ctx, 0), read(ctx, 1+n%3), c.write(ctx, &rows[id], id, n), read(ctx, id), readOwn(ctx, id, n))
		loads := source.loaded()
		if err = join(err, read(ctx, id)); err == nil && source.loaded() > loads {
			return degraded("no hit")
		}
		return err
	}
	settle := func(ctx context.Context) error {
		loads := source.loaded()
		for id := range int64(len(rows)) {
			got, err := get(f.b.rows, ctx, id)
			if err != nil {
				return broken(err)
			}
			if want := rows[id].due(time.Now()); got != want.Version && !f.damage.since(want.Began, rolledBack) {
				return degraded(fmt.Sprintf("row %d is at version %d and not %d", id, got, want.Version))
			}
		}
		if source.loaded() > loads {
			return degraded("no hit")
		}
		return nil
	}
	return workload{c.name, round, settle}
}

// writeBehind queues two versions of each row. The source ends with the second,
// and the other instance reads it at once, unless it has to ask the source.
func (f *fleet) writeBehind() workload {
	source := &f.source.behind
	return (&journal{
		fleet: f, name: "write-behind", late: true, erase: source.erase,
		write: func(ctx context.Context, id int64) error {
			if err := join(f.a.rows.SetBehind(ctx, id, 1), f.a.rows.SetBehind(ctx, id, 2)); err != nil {
				_, readErr := f.b.rows.Behind(ctx, id)
				return join(err, broken(readErr))
			}
			loads := source.loaded()
			got, err := f.b.rows.Behind(ctx, id)
			if err == nil && got != 2 && (f.reliable || source.loaded() == loads) {
				return fmt.Errorf("read version %d of row %d after 2 was queued", got, id)
			}
			return broken(err)
		},
		count: func(_ context.Context, id int64) (int64, error) { return onceIf(source.peek(id) == 2), nil },
		last: func(ctx context.Context) error {
			err := f.b.rows.Flush(ctx)
			for letter, listErr := range f.b.rows.SetBehindQueue().DeadLetters(ctx) {
				if listErr == nil {
					listErr = errors.New("a dead letter: " + letter.Error)
				}
				return listErr
			}
			return err
		},
	}).workload()
}

// bloom never hides a row, whatever Redis loses, and a rebuild turns it on again.
func (f *fleet) bloom() workload {
	source := &f.source.guarded
	w := (&journal{
		fleet: f, name: "bloom", lossless: true, erase: source.erase,
		write: func(ctx context.Context, id int64) error {
			_, err := f.a.rows.Create(ctx, id)
			return err
		},
		count: func(ctx context.Context, id int64) (int64, error) {
			row, err := f.b.rows.Guarded(ctx, id)
			if errors.Is(err, ErrNotFound) {
				return 0, nil
			}
			return row, broken(err)
		},
	}).workload()
	create := w.round
	w.round = func(ctx context.Context, n int64) error {
		err := create(ctx, n)
		loads := source.loaded()
		if _, readErr := f.b.rows.Guarded(ctx, -n); !errors.Is(readErr, ErrNotFound) {
			return fmt.Errorf("an absent row gave %v", broken(readErr)) //nolint:errorlint // it may be nil
		}
		if source.loaded() > loads {
			return join(err, degraded("the filter is off"), f.b.rows.RebuildGuardedBloom(ctx, source.ids))
		}
		return err
	}
	return w
}
