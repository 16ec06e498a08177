//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// cachedRow is what the writer knows of one row.
type cachedRow struct {
	writes []rowWrite // the newest, and those that a local tier may still lack
}

type rowWrite struct {
	version      int64
	began, ended time.Time
	// unsent means that the writer alone may have been cut off, which is a stated limit.
	unsent bool
}

// due returns the last write that had returned by then, and forgets earlier ones.
func (r *cachedRow) due(by time.Time) (w rowWrite) {
	for len(r.writes) > 1 && r.writes[1].ended.Before(by) {
		r.writes = r.writes[1:]
	}
	if len(r.writes) > 0 && r.writes[0].ended.Before(by) {
		return r.writes[0]
	}
	return w
}

// cached writes on one instance and reads on both. No call fails, and no read
// is older than a write that returned before it, or on the other instance lag before it.
func (f *fleet) cached(name, method string, source *table, lag time.Duration,
	get func(*RedisRows, context.Context, int64) (int64, error), set func(*RedisRows, context.Context, int64, int64) error,
) workload {
	var rows [4]cachedRow
	write := func(ctx context.Context, id, version int64) error {
		kept, blackout, began := f.a.events("evict.kept", method), f.blackout.Load(), time.Now()
		err := set(f.a.rows, ctx, id, version)
		unsent := !blackout && f.a.events("evict.kept", method) > kept
		rows[id].writes = append(rows[id].writes, rowWrite{version, began, time.Now(), unsent})
		return broken(err)
	}
	read := func(ctx context.Context, id int64) error {
		want := rows[id].due(time.Now().Add(-lag))
		got, err := get(f.b.rows, ctx, id)
		if err == nil && got < want.version && !want.unsent && !f.damage.since(want.began, rolledBack) {
			return fmt.Errorf("stale read of row %d: version %d, %v after %d was written", id, got, time.Since(want.ended), want.version)
		}
		return broken(err)
	}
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
		err := join(read(ctx, 0), read(ctx, 1+n%3), write(ctx, id, n), read(ctx, id), readOwn(ctx, id, n))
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
			if want := rows[id].due(time.Now()); got != want.version && !f.damage.since(want.began, rolledBack) {
				return degraded(fmt.Sprintf("row %d is at version %d and not %d", id, got, want.version))
			}
		}
		if source.loaded() > loads {
			return degraded("no hit")
		}
		return nil
	}
	return workload{name, round, settle}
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
