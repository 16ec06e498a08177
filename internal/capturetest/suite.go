package capturetest

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// Suite runs, in parallel, the shared tests that need no server of their own, and the source's own.
func Suite(t *testing.T, server *Server, newSource NewSource, own map[string]func(*Fixture)) {
	tests := map[string]func(*Fixture){
		"follows changes":           followsChanges,
		"snapshot under writes":     snapshotsUnderWrites,
		"truncate":                  truncates,
		"columns move while away":   findsMovedColumns,
		"column replaced":           noticesAReplacedColumn,
		"table swapped":             followsASwappedTable,
		"Redis loses all":           rebuildsAfterAFlush,
		"missing column":            stopsAtAMissingColumn,
		"missing table":             stopsAtAMissingTable,
		"key not unique":            stopsAtAKeyThatIsNotUnique,
		"NULL in a plain field":     stopsAtANull,
		"evicts old and new":        evicts,
		"reports an idle feed":      reportsAnIdleFeed,
		"dies inside a transaction": diesInsideATransaction,
	}
	maps.Copy(tests, own)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(NewFixture(t, server, newSource))
		})
	}
}

func followsChanges(f *Fixture) {
	stop := f.Start()
	f.AwaitEqual()
	f.Do("UPDATE @ SET status = 'paid', note = NULL WHERE id = 2", // the version stays
		"UPDATE @ SET id = 10, user_id = 3 WHERE id = 1",
		"BEGIN; UPDATE @ SET status = 'never'; ROLLBACK",
		"BEGIN; DELETE FROM @ WHERE id = 3; SAVEPOINT a; DELETE FROM @; ROLLBACK TO SAVEPOINT a; COMMIT",
		"CREATE TABLE @_other (id BIGINT PRIMARY KEY, parent BIGINT REFERENCES @ (id))", "INSERT INTO @_other VALUES (77, NULL)",
		"CREATE INDEX @_status ON @ (status)")
	f.AwaitEqual()
	stop()
	f.Do("INSERT INTO @ VALUES (3, 4, 'again', 'an older version under a used key', 0)")
	f.Start()
	f.AwaitEqual()
	f.MustHaveRebuilt(0)
}

func snapshotsUnderWrites(f *Fixture) {
	ctx, cancel := context.WithCancel(f.T.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for id := 100; ctx.Err() == nil; id++ {
			if _, err := f.DB.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, 1, 'new', NULL, 1)", f.Table, id)); err != nil {
				f.T.Error(err)
			}
		}
	})
	f.Start()
	cancel()
	writing.Wait()
	f.AwaitEqual()
}

func truncates(f *Fixture) {
	f.Start()
	f.Do("TRUNCATE TABLE @", "INSERT INTO @ VALUES (2, 5, 'after', NULL, 0)")
	f.AwaitEqual()
	f.Do("TRUNCATE TABLE @")
	f.AwaitEqual()
}

func findsMovedColumns(f *Fixture) {
	f.Start()()
	f.Do("INSERT INTO @ VALUES (4, 3, 'before', NULL, 9)", "ALTER TABLE @ ADD COLUMN extra BIGINT DEFAULT 5")
	if f.Postgres { // it cannot move a column, but two can trade names
		f.Do("ALTER TABLE @ RENAME user_id TO x; ALTER TABLE @ RENAME version TO user_id; ALTER TABLE @ RENAME x TO version")
	} else {
		f.Do("ALTER TABLE @ MODIFY version BIGINT NOT NULL AFTER id, MODIFY extra BIGINT FIRST")
	}
	f.Do("INSERT INTO @ (id, user_id, status, version) VALUES (5, 4, 'after', 8)")
	f.Start()
	f.AwaitEqual()
	f.Do("ALTER TABLE @ DROP COLUMN extra", "UPDATE @ SET status = 'live' WHERE id = 5")
	f.AwaitEqual()
}

func noticesAReplacedColumn(f *Fixture) {
	f.Start()
	f.Do("ALTER TABLE @ DROP COLUMN status, ADD COLUMN status VARCHAR(20) NOT NULL DEFAULT 'reset'")
	f.AwaitEqual()
}

func followsASwappedTable(f *Fixture) {
	f.Start()
	f.Do("CREATE TABLE @_new ("+OrderColumns+")", "INSERT INTO @_new VALUES (8, 1, 'copied', NULL, 1)")
	if f.Postgres {
		f.Do("ALTER TABLE @ RENAME TO @_old; ALTER TABLE @_new RENAME TO @")
	} else {
		f.Do("RENAME TABLE @ TO @_old, @_new TO @")
	}
	f.AwaitEqual()
	f.Do("DELETE FROM @_old", "INSERT INTO @ VALUES (1, 1, 'later', NULL, 1)")
	f.AwaitEqual()
}

func rebuildsAfterAFlush(f *Fixture) {
	f.Start()
	check(f.T, f.client.FlushAll(f.T.Context()).Err())
	f.AwaitEqual()
}

func stopsAtAMissingColumn(f *Fixture) {
	f.Start()()
	f.Do("ALTER TABLE @ DROP COLUMN note")
	f.MustStop("no column note")
}

func stopsAtAMissingTable(f *Fixture) {
	f.Do("DROP TABLE @")
	f.MustStop("there is no", f.Table)
}

func stopsAtAKeyThatIsNotUnique(f *Fixture) {
	f.Do("DROP TABLE @", "CREATE TABLE @ (id BIGINT, user_id BIGINT, status TEXT, note TEXT, version BIGINT, PRIMARY KEY (id, user_id))")
	f.MustStop("unique index on (id)")
}

func stopsAtANull(f *Fixture) {
	f.Do("DROP TABLE @", "CREATE TABLE @ (id BIGINT PRIMARY KEY, user_id BIGINT, status TEXT, note TEXT, version BIGINT)")
	f.Start()()
	f.Do("INSERT INTO @ VALUES (6, 1, NULL, NULL, 1)")
	f.MustStop("row 6", "column status is NULL")
	f.Do("UPDATE @ SET status = 'mended'")
	f.Start()
	f.AwaitEqual()
}

func evicts(f *Fixture) {
	var evicted sync.Map
	f.Start()()
	startFeed(f.T, f.Orders, readmodel.Capture[Order]{Source: f.Source, Evict: func(_ context.Context, o Order) error {
		evicted.Store([2]int64{o.ID, o.UserID}, true)
		return nil
	}})
	f.Do("UPDATE @ SET user_id = 6 WHERE id = 1", "DELETE FROM @ WHERE id = 3")
	f.AwaitEqual()
	for _, want := range [][2]int64{{1, 1}, {1, 6}, {3, 2}} {
		if _, ok := evicted.Load(want); !ok {
			f.T.Errorf("order and user %v were not evicted", want)
		}
	}
}

func reportsAnIdleFeed(f *Fixture) {
	f.Start()
	first, err := f.Orders.Status(f.T.Context())
	check(f.T, err)
	Await(f.T, func() string {
		if status, _ := f.Orders.Status(f.T.Context()); !status.Running || !status.Updated.After(first.Updated) {
			return fmt.Sprintf("the status is still %+v", status)
		}
		return ""
	})
}

// cutShort ends a feed when it has been given some inserts.
type cutShort struct {
	readmodel.Source
	readmodel.Log
	left int
	die  func()
}

func (c *cutShort) Stream(ctx context.Context, table readmodel.Table, cursor string, log readmodel.Log) error {
	c.Log = log
	return c.Source.Stream(ctx, table, cursor, c)
}

func (c *cutShort) Insert(row []readmodel.Value) error {
	if c.left--; c.left < 0 {
		c.die()
		return context.Canceled
	}
	return c.Log.Insert(row)
}

func diesInsideATransaction(f *Fixture) {
	f.Start()()
	f.Do("BEGIN; " + InsertMany("@", 100, 5500) + "; UPDATE @ SET id = id + 9000 WHERE id < 300; DELETE FROM @ WHERE id < 600; COMMIT")
	ctx, die := context.WithCancel(f.T.Context())
	defer die()
	check(f.T, f.Orders.Capture(ctx, readmodel.Capture[Order]{Source: &cutShort{Source: f.Source, left: 4500, die: die}}))
	if keys := f.client.DBSize(f.T.Context()).Val(); keys < 100 || keys > 4600 {
		f.T.Fatalf("Redis has %d keys, so the feed did not die inside the transaction", keys)
	}
	f.Start()
	f.AwaitEqual()
	f.MustHaveRebuilt(0)
}

// InsertMany returns one statement that inserts n orders at version 1, up to ten million.
func InsertMany(table string, firstID, n int) string {
	digits, number, tables := "(SELECT 0 AS d", "0", ""
	for d := 1; d < 10; d++ {
		digits += fmt.Sprint(" UNION ALL SELECT ", d)
	}
	for place := 1; place < max(n, 2); place *= 10 {
		number, tables = fmt.Sprintf("%s + %d * d%[2]d.d", number, place), fmt.Sprintf("%s, %s) d%d", tables, digits, place)
	}
	return fmt.Sprintf("INSERT INTO %s (id, user_id, status, note, version) SELECT %d + n, n %% %d, 'bulk', 'a note of an ordinary length', 1 "+
		"FROM (SELECT %s AS n FROM %s) numbers WHERE n < %d", table, firstID, users, number, tables[1:], n)
}
