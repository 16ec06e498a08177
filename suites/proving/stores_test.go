//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/session"
)

// tallied is the journal of a write that adds one to its id's field in a table of hashes.
func (f *fleet) tallied(name, table string, write func(context.Context, int64) error) *journal {
	return &journal{
		fleet: f, name: name, write: write,
		count: func(ctx context.Context, id int64) (int64, error) {
			times, _, err := f.b.store.Tally(ctx, table, id)
			return times, err
		},
		erase: func(ctx context.Context, id int64) error { return f.b.store.Untally(ctx, table, id) },
	}
}

func (f *fleet) afterEffect() workload {
	j := f.tallied("after-effect", "effects", func(ctx context.Context, id int64) error { return broken(f.a.bank.Audited(ctx, id)) })
	j.late, j.repeats = !f.reliable, true
	return j.workload()
}

func (f *fleet) geo() workload {
	here := geo.Point{Lat: 48.2, Lon: 16.4}
	return (&journal{
		fleet: f, name: "geo", erase: f.b.store.Unplace,
		write: func(ctx context.Context, id int64) error { return f.a.store.Place(ctx, id, here) },
		count: func(ctx context.Context, id int64) (int64, error) {
			hits, nearErr := f.b.store.Near(ctx, id, here)
			_, known, err := f.b.store.Apart(ctx, id)
			return onceIf(known && slices.ContainsFunc(hits, func(h geo.Hit[int64]) bool { return h.Member == id })), join(nearErr, err)
		},
	}).workload()
}

func (f *fleet) unique() workload {
	visit := func(ctx context.Context, id int64, user string) error { return f.a.store.Visit(ctx, id, user) }
	return (&journal{
		fleet: f, name: "unique", erase: f.b.store.Unvisit, count: f.b.store.Visitors,
		write: func(ctx context.Context, id int64) error { return join(visit(ctx, id, "ann"), visit(ctx, id, "ann")) },
		last: func(ctx context.Context) error {
			if err := join(visit(ctx, -1, "ann"), visit(ctx, -2, "ann"), visit(ctx, -2, "bob")); err != nil {
				return err
			}
			count, err := f.b.store.Combine(ctx, -1, -2)
			if err == nil && count != 2 {
				return fmt.Errorf("two visitors were merged into %d", count)
			}
			return err
		},
	}).workload()
}

// session creates, updates and rotates each session, on alternate instances.
func (f *fleet) session() workload {
	ids := map[int64]string{}
	updates := func(ctx context.Context, id string) (int64, error) {
		login, err := f.b.logins.Get(ctx, id)
		if errors.Is(err, session.ErrNotFound) {
			return 0, nil
		}
		return login.Updates, err
	}
	mustBeGone := func(ctx context.Context, id string) error {
		times, err := updates(ctx, id)
		if times > 0 {
			return errors.New("an ended session lives on")
		}
		return err
	}
	return (&journal{
		fleet: f, name: "session",
		write: func(ctx context.Context, n int64) error {
			id, err := f.a.logins.Create(ctx, Login{UserID: 1 + n%4})
			if err != nil {
				return err
			}
			ids[n] = id
			if err := f.b.logins.Update(ctx, id, func(l *Login) error { l.Updates++; return nil }); err != nil {
				return err
			}
			rotated, err := f.a.logins.Rotate(ctx, id)
			if err != nil {
				return err
			}
			ids[n] = rotated
			return mustBeGone(ctx, id)
		},
		count: func(ctx context.Context, n int64) (int64, error) { return updates(ctx, ids[n]) },
		erase: func(ctx context.Context, n int64) error {
			err := f.a.logins.Destroy(ctx, ids[n])
			if err == nil {
				delete(ids, n)
			}
			return err
		},
		last: func(ctx context.Context) error {
			id, err := f.a.logins.Create(ctx, Login{UserID: 9, Updates: 1})
			if err = join(err, f.b.logins.DestroyUser(ctx, 9)); err != nil {
				return err
			}
			return mustBeGone(ctx, id)
		},
	}).workload()
}

// readModel applies each row's versions out of order. The newer one stays, and is listed.
func (f *fleet) readModel() workload {
	count := func(ctx context.Context, id int64) (int64, error) {
		row, err := f.b.orders.Get(ctx, id)
		if errors.Is(err, readmodel.ErrNotFound) {
			err = nil
		}
		listed, _, listErr := f.b.orders.ByUserID(ctx, id, readmodel.Page{})
		return onceIf(row.Version == 2 && slices.Contains(listed, row)), join(err, listErr)
	}
	return (&journal{
		fleet: f, name: "read model", count: count,
		write: func(ctx context.Context, id int64) error {
			return join(f.a.orders.Apply(ctx, Order{id, id, 2}), f.b.orders.Apply(ctx, Order{id, 0, 1}))
		},
		erase: func(ctx context.Context, id int64) error { return f.a.orders.Delete(ctx, id, 3) },
		last: func(ctx context.Context) error {
			err := f.a.orders.Rebuild(ctx, func(yield func(Order, error) bool) { yield(Order{-1, -1, 2}, nil) })
			if errors.Is(err, readmodel.ErrBusy) {
				return degraded("an earlier rebuild still leads")
			}
			times, countErr := count(ctx, -1)
			if err = join(err, countErr); err == nil && times != 1 {
				return errors.New("a rebuilt row is missing")
			}
			return err
		},
	}).workload()
}

// feed has both instances offer to sync one changing row. It never goes back, and it catches up.
func (f *fleet) feed() workload {
	var version atomic.Int64
	plan := readmodel.Sync[Order]{AllEvery: 2 * pause, All: func(context.Context) iter.Seq2[Order, error] {
		return func(yield func(Order, error) bool) { yield(Order{1, 1, version.Load()}, nil) }
	}}
	var model *RedisOrder
	ended := make(chan error, 2)
	for _, on := range []*instance{f.a, f.b} {
		synced := must(NewRedisOrder(on.kit, func(c *RedisOrderConfig) { c.Name = "synced" }))
		go func() { ended <- synced.Sync(context.Background(), plan) }()
		model = synced
	}
	var seen int64
	seenAt := time.Now()
	reaches := func(ctx context.Context, want int64) error {
		began := time.Now()
		row, err := model.Get(ctx, 1)
		switch {
		case len(ended) > 0:
			return errors.Join(errors.New("the feed ended"), broken(<-ended))
		case err != nil && !errors.Is(err, readmodel.ErrNotFound):
			return err
		case row.Version < seen && !f.damage.since(seenAt, lost, rolledBack):
			return fmt.Errorf("the row went back from version %d to %d", seen, row.Version)
		}
		if seen, seenAt = row.Version, began; seen < want {
			return degraded("the feed is behind")
		}
		return nil
	}
	round := func(ctx context.Context, n int64) error {
		version.Store(n)
		return reaches(ctx, seen+1)
	}
	return workload{"read model's feed", round, func(ctx context.Context) error { return reaches(ctx, version.Load()) }}
}
