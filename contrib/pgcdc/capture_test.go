package pgcdc_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/rediskitgen/rediskit/contrib/pgcdc"
	"github.com/rediskitgen/rediskit/internal/capturetest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func newSource(url string) (readmodel.Source, error) { return pgcdc.New(pgcdc.Config{URL: url}) }

func TestCapture(t *testing.T) {
	t.Parallel()
	server := capturetest.Postgres(t)
	capturetest.Suite(t, server, newSource, map[string]func(*capturetest.Fixture){
		"kinds":             carriesEveryKind,
		"toast":             keepsUnchangedLargeValues,
		"partitions":        followsPartitions,
		"rewrite":           noticesARewrite,
		"slot gone":         rebuildsWhenTheSlotIsGone,
		"slot ahead":        rebuildsWhenTheSlotIsAhead,
		"idle slot":         releasesTheLogOfOtherTables,
		"no identity":       stopsWithoutAnIdentity,
		"given publication": checksAGivenPublication,
		"privileges":        stopsWithoutPrivileges,
		"drop":              leavesNothingBehind,
	})
}

func carriesEveryKind(f *capturetest.Fixture) {
	text, moment := capturetest.As(readmodel.String[string]), capturetest.As(readmodel.Time)
	f.Do("CREATE TYPE mood AS ENUM ('ok', 'very sad')", "CREATE DOMAIN digest AS bytea")
	var cases []capturetest.Case
	add := func(kind, literal string, field capturetest.Field, want string) {
		cases = append(cases, capturetest.Case{Type: kind, Literal: literal, Field: field, Want: want})
	}
	add("bigint", "-9223372036854775808", capturetest.As(readmodel.Int[int64]), "-9223372036854775808")
	add("numeric(20)", "18446744073709551615", capturetest.As(readmodel.Uint[uint64]), "18446744073709551615")
	add("numeric(30,4)", "-12345678901234567890.5", text, "-12345678901234567890.5000")
	add("numeric", "1.50", capturetest.As(readmodel.SQL[pgtype.Numeric]), "1.50")
	add("real", "16777215", capturetest.As(readmodel.Float[float32]), "1.6777215e+07")
	add("float8", "'-Infinity'", capturetest.As(readmodel.Float[float64]), "-Inf")
	add("boolean", "true", capturetest.As(readmodel.Bool[bool]), "1")
	add("boolean", "false", capturetest.As(readmodel.SQL[pgtype.Bool]), "0")
	add("text", "''", text, "")
	add("text", `E'é\n\\x41 😀'`, text, "é\n\\x41 😀")
	add("mood", "'very sad'", text, "very sad")
	add("bytea", `'\x00ff5c'`, capturetest.As(readmodel.Bytes[[]byte]), "\x00\xff\\")
	add("digest", `''`, capturetest.As(readmodel.Bytes[[]byte]), "")
	add("uuid", "'00112233-4455-6677-8899-aabbccddeeff'", capturetest.As(readmodel.SQL[pgtype.UUID]), "00112233-4455-6677-8899-aabbccddeeff")
	add("timestamptz", "'2026-03-29 02:30:00.000123+02'", moment, "2026-03-29T00:30:00.000123Z")
	add("timestamptz", "'2026-01-01 00:00'", capturetest.As(readmodel.SQL[pgtype.Timestamptz]), "2025-12-31T18:30:00Z")
	add("timestamp", "'2026-01-02 03:04:05'", capturetest.As(readmodel.SQL[sql.NullTime]), "2026-01-02T03:04:05Z")
	add("date", "'2026-01-02'", moment, "2026-01-02T00:00:00Z")
	add("date", "'2026-01-02'", capturetest.As(readmodel.SQL[pgtype.Date]), "2026-01-02T00:00:00Z")
	add("jsonb", `'{"n": 9007199254740993, "s": "é"}'`, capturetest.As(readmodel.JSON[map[string]any]), `{"n":9007199254740993,"s":"é"}`)
	add("int[]", "'[0:1][0:1]={{1,NULL},{-3,4}}'", capturetest.As(readmodel.JSON[[][]*int]), "[[1,null],[-3,4]]")
	add("text[]", `ARRAY['a,b', 'NULL', '', 'q"\{']`, capturetest.As(readmodel.JSON[[]string]), `["a,b","NULL","","q\"\\{"]`)
	add("mood[]", "'{}'", capturetest.As(readmodel.JSON[[]string]), "[]")
	add("boolean[]", "'{t,f}'", capturetest.As(readmodel.JSON[[]bool]), "[true,false]")
	add("int[]", "'{1,2}'", text, "{1,2}")
	capturetest.Kinds(f.T, f.Server, f.Source, "kinds", cases)
}

const largeNote = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"

func keepsUnchangedLargeValues(f *capturetest.Fixture) {
	f.Do("UPDATE @ SET note = " + largeNote)
	f.Start()
	f.Do("UPDATE @ SET status = 'sent' WHERE id = 1", "UPDATE @ SET id = 20 WHERE id = 2",
		"BEGIN; INSERT INTO @ VALUES (4, 1, 'new', "+largeNote+" || 'x', 1); UPDATE @ SET id = 5 WHERE id = 4; UPDATE @ SET user_id = 2; COMMIT",
		"ALTER TABLE @ REPLICA IDENTITY FULL", "UPDATE @ SET id = 30, status = 'full' WHERE id = 3")
	f.AwaitEqual()
	f.MustHaveRebuilt(0)
}

func followsPartitions(f *capturetest.Fixture) {
	f.Do("DROP TABLE @", "CREATE TABLE @ ("+capturetest.OrderColumns+") PARTITION BY RANGE (id)",
		"CREATE TABLE @_low PARTITION OF @ FOR VALUES FROM (0) TO (10)", "CREATE TABLE @_high PARTITION OF @ FOR VALUES FROM (10) TO (99)",
		"INSERT INTO @ VALUES (1, 1, 'a', NULL, 1), (2, 1, 'a', NULL, 1)")
	f.Start()
	f.Do("UPDATE @ SET id = 11 WHERE id = 1", "INSERT INTO @_high VALUES (12, 2, 'b', NULL, 1)")
	f.AwaitEqual()
	f.MustHaveRebuilt(0)
	f.Do("ALTER TABLE @ DETACH PARTITION @_low")
	f.AwaitEqual()
	f.Do("TRUNCATE @_high")
	f.AwaitEqual()
}

func noticesARewrite(f *capturetest.Fixture) {
	f.Start()
	f.Do("ALTER TABLE @ ALTER user_id TYPE bigint USING user_id + 1")
	f.AwaitEqual()
}

// ownSlot selects the fixture's slot, and waits until nobody reads it if idle is set.
func ownSlot(f *capturetest.Fixture, idle bool) string {
	from := fmt.Sprintf("FROM pg_replication_slots WHERE starts_with(slot_name, 'rediskit_%s_')", f.Table)
	if idle {
		awaitTrue(f, "SELECT NOT active "+from)
	}
	return from
}

func awaitTrue(f *capturetest.Fixture, query string) {
	capturetest.Await(f.T, func() string {
		var holds bool
		if err := f.DB.QueryRow(query).Scan(&holds); !holds {
			return fmt.Sprint(query, " is not true: ", err)
		}
		return ""
	})
}

func rebuildsWhenTheSlotIsGone(f *capturetest.Fixture) {
	f.Start()()
	f.Do("DELETE FROM @ WHERE id = 1", "SELECT pg_drop_replication_slot(slot_name) "+ownSlot(f, true))
	f.Start()
	f.AwaitEqual()
}

// It is so when Redis comes back from an older copy.
func rebuildsWhenTheSlotIsAhead(f *capturetest.Fixture) {
	f.Start()()
	f.Do("DELETE FROM @ WHERE id = 1", "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) "+ownSlot(f, true))
	f.Start()
	f.AwaitEqual()
}

func releasesTheLogOfOtherTables(f *capturetest.Fixture) {
	f.Start()
	f.Do("CREATE TABLE @_busy AS SELECT generate_series(1, 1000)")
	var end string
	if err := f.DB.QueryRow("SELECT pg_current_wal_lsn()::text").Scan(&end); err != nil {
		f.T.Fatal(err)
	}
	awaitTrue(f, "SELECT confirmed_flush_lsn >= '"+end+"' "+ownSlot(f, false))
}

func stopsWithoutAnIdentity(f *capturetest.Fixture) {
	f.Do("ALTER TABLE @ REPLICA IDENTITY NOTHING")
	f.MustStop("REPLICA IDENTITY")
	f.Do("UPDATE @ SET version = 2") // it would fail, had the table been published
}

func checksAGivenPublication(f *capturetest.Fixture) {
	f.Source, _ = pgcdc.New(pgcdc.Config{URL: f.URL, Publication: `it's "ours"`})
	f.Do(`CREATE PUBLICATION "it's ""ours""" FOR TABLE @ WITH (publish = 'insert')`)
	f.MustStop("does not carry every change")
	f.Do(`ALTER PUBLICATION "it's ""ours""" SET (publish = 'insert, update, delete, truncate')`)
	f.Start()
	f.Do("DELETE FROM @ WHERE id = 1")
	f.AwaitEqual()
	f.MustHaveRebuilt(1)
}

func stopsWithoutPrivileges(f *capturetest.Fixture) {
	f.Do("CREATE USER reader", "GRANT SELECT ON @ TO reader")
	f.Source, _ = newSource(strings.Replace(f.URL, "admin", "reader", 1))
	f.MustStop("replication")
	f.Do("ALTER USER reader REPLICATION")
	f.MustStop("CREATE PUBLICATION")
	f.Do("CREATE PUBLICATION granted FOR TABLE @")
	f.Source, _ = pgcdc.New(pgcdc.Config{URL: strings.Replace(f.URL, "admin", "reader", 1), Publication: "granted"})
	f.Do("ALTER TABLE @ ENABLE ROW LEVEL SECURITY")
	f.MustStop("row-level security")
	awaitTrue(f, "SELECT count(*) = 0 "+ownSlot(f, false))
	f.Do("ALTER TABLE @ DISABLE ROW LEVEL SECURITY")
	f.Start()
	f.Do("DELETE FROM @ WHERE id = 1")
	f.AwaitEqual()
}

func leavesNothingBehind(f *capturetest.Fixture) {
	f.Start()()
	if err := f.Source.(*pgcdc.Source).Drop(f.T.Context(), f.Orders.Table()); err != nil {
		f.T.Fatal(err)
	}
	awaitTrue(f, "SELECT count(*) = 0 "+ownSlot(f, false))
	awaitTrue(f, "SELECT count(*) = 0 FROM pg_publication_tables WHERE tablename = '"+f.Table+"'")
}

func TestSettingsAndALostLog(t *testing.T) {
	t.Parallel()
	f := capturetest.NewFixture(t, capturetest.Postgres(t, "wal_level=replica", "max_slot_wal_keep_size=1MB"), newSource)
	f.MustStop("wal_level")
	f.Restart(t, "-c", "wal_level=logical")
	f.Start()()
	slot := ownSlot(f, true)
	f.Do("DELETE FROM @ WHERE id = 1", "SELECT pg_switch_wal()", "UPDATE @ SET version = 2", "SELECT pg_switch_wal()", "CHECKPOINT")
	awaitTrue(f, "SELECT wal_status = 'lost' "+slot)
	f.Start()
	f.AwaitEqual()
}

func TestKillsAndARestart(t *testing.T) {
	t.Parallel()
	capturetest.Chaos(t, capturetest.Postgres(t), newSource, "TestFeedChild")
}

func TestFeedChild(t *testing.T) { capturetest.Child(t, newSource) }

func TestBadConfigs(t *testing.T) {
	for want, cfg := range map[string]pgcdc.Config{
		"URL is empty": {URL: " "},
		"slot name":    {URL: "postgres://127.0.0.1/shop", Slot: "a-b"},
		"cannot parse": {URL: "postgres://user:hunter2@127.0.0.1:port/shop"},
	} {
		if _, err := pgcdc.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v", cfg, err)
		}
	}
}
