package mysqlcdc_test

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"
	_ "time/tzdata"

	"github.com/rediskitgen/rediskit/contrib/mysqlcdc"
	"github.com/rediskitgen/rediskit/internal/capturetest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

var _, isMySQL = os.LookupEnv("REDISKIT_MYSQLD")

func newSource(url string) (readmodel.Source, error) { return mysqlcdc.New(mysqlcdc.Config{URL: url}) }

func TestCapture(t *testing.T) {
	t.Parallel()
	server := capturetest.MySQL(t)
	capturetest.Suite(t, server, newSource, map[string]func(*capturetest.Fixture){
		"kinds":            carriesEveryKind,
		"session settings": noticesSessionsThatLogLess,
		"XA":               appliesOnlyCommittedXA,
		"cascades":         stopsAtACascade,
		"MyISAM":           stopsWithoutTransactions,
		"privileges":       needsOnlyTheStatedPrivileges,
	})
}

func carriesEveryKind(f *capturetest.Fixture) {
	text, moment := capturetest.As(readmodel.String[string]), capturetest.As(readmodel.Time)
	binary, unsigned := capturetest.As(readmodel.Bytes[[]byte]), capturetest.As(readmodel.Uint[uint64])
	var cases []capturetest.Case
	add := func(kind, literal string, field capturetest.Field, want string) {
		cases = append(cases, capturetest.Case{Type: kind, Literal: literal, Field: field, Want: want})
	}
	add("YEAR", "2026", text, "2026")
	add("BIT(64)", "18446744073709551615", unsigned, "18446744073709551615")
	add("TINYINT", "-128", text, "-128")
	add("TINYINT UNSIGNED", "255", unsigned, "255")
	add("MEDIUMINT", "-8388608", text, "-8388608")
	add("MEDIUMINT UNSIGNED", "16777215", unsigned, "16777215")
	add("INT(12) ZEROFILL", "4294967295", text, "4294967295")
	add("BIGINT UNSIGNED", "18446744073709551615", unsigned, "18446744073709551615")
	add("BIGINT", "-9223372036854775808", capturetest.As(readmodel.Int[int64]), "-9223372036854775808")
	add("BOOLEAN", "true", capturetest.As(readmodel.Bool[bool]), "1")
	add("BIT(1)", "0", capturetest.As(readmodel.Bool[bool]), "0")
	add("DECIMAL(30,4)", "-12345678901234567890.5", text, "-12345678901234567890.5000")
	add("DECIMAL(8,2) ZEROFILL", "0.5", text, "0.50")
	add("FLOAT", "16777215", capturetest.As(readmodel.Float[float32]), "1.6777215e+07")
	add("DOUBLE", "0.1", capturetest.As(readmodel.Float[float64]), "0.1")
	add("CHAR(5)", "'a '", text, "a")
	add("VARCHAR(300)", "'é😀 '", text, "é😀 ")
	add("TEXT", "''", text, "")
	add("TEXT CHARACTER SET latin1", "'é€'", text, "é€")
	add("VARCHAR(9) CHARACTER SET cp1251", "'мир'", text, "мир")
	add("VARCHAR(9) CHARACTER SET gbk", "'订单'", text, "订单")
	add("ENUM('a', 'it''s, é') CHARACTER SET latin1", "'it''s, é'", text, "it's, é")
	add("SET('a', 'b', 'c')", "'c,a'", text, "a,c")
	add("BINARY(4)", "x'00ff'", binary, "\x00\xff\x00\x00")
	add("BLOB", "x'ff00'", binary, "\xff\x00")
	add("VARBINARY(4)", "''", binary, "")
	add("JSON", `'{"n": 9007199254740993, "s": ["é", 1.5]}'`, capturetest.As(readmodel.JSON[map[string]any]), `{"n":9007199254740993,"s":["é",1.5]}`)
	// The writer's zone is +05:30, and the source's loc is New York.
	add("TIMESTAMP(6) NULL", "'2026-01-01 00:00:00.000123'", moment, "2025-12-31T18:30:00.000123Z")
	add("DATETIME(3)", "'2026-07-01 12:00:00.5'", moment, "2026-07-01T16:00:00.5Z")
	add("DATETIME(3)", "'2026-07-01 12:00:00'", text, "2026-07-01 12:00:00.000")
	add("DATE", "'2026-01-02'", capturetest.As(readmodel.SQL[sql.NullTime]), "2026-01-02T05:00:00Z")
	add("TIME(2)", "'-838:59:58.01'", text, "-838:59:58.01")
	if !isMySQL {
		add("DATETIME", "'0000-00-00'", moment, "0001-01-01T00:00:00Z")
		add("UUID", "'00112233-4455-1677-8899-aabbccdd0000'", text, "00112233-4455-1677-8899-aabbccdd0000")
		add("INET6", "'2001:db8::'", text, "2001:db8::")
		add("INET4", "'192.0.2.0'", text, "192.0.2.0")
	}
	source, _ := newSource(f.URL + "&parseTime=true&loc=America%2FNew_York")
	capturetest.Kinds(f.T, f.Server, source, "kinds", cases)
}

func noticesSessionsThatLogLess(f *capturetest.Fixture) {
	f.Start()
	f.Do("SET binlog_format = STATEMENT; UPDATE @ SET status = 'statement'; SET binlog_format = ROW")
	f.AwaitEqual()
	f.Do("SET binlog_row_image = MINIMAL; UPDATE @ SET user_id = 5; SET binlog_row_image = FULL")
	f.AwaitEqual()
}

func appliesOnlyCommittedXA(f *capturetest.Fixture) {
	f.Start()
	f.Do("CREATE TABLE xa_other (id INT)",
		"XA START 'a'; DELETE FROM @; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'",
		"XA START 'b'; INSERT INTO xa_other VALUES (1); XA END 'b'; XA PREPARE 'b'; XA COMMIT 'b'",
		"INSERT INTO @ VALUES (4, 1, 'after', NULL, 1)")
	f.AwaitEqual()
	f.MustHaveRebuilt(0)
	f.Do("XA START 'c'; DELETE FROM @ WHERE id = 1; XA END 'c'; XA PREPARE 'c'; XA COMMIT 'c'")
	f.AwaitEqual()
	f.Do("XA START 'd'; DELETE FROM @ WHERE id = 2; XA END 'd'; XA COMMIT 'd' ONE PHASE")
	f.AwaitEqual()
}

func stopsAtACascade(f *capturetest.Fixture) {
	f.Do("CREATE TABLE owners (id BIGINT PRIMARY KEY)", "INSERT INTO owners VALUES (1), (2)",
		"ALTER TABLE @ ADD CONSTRAINT owner FOREIGN KEY (user_id) REFERENCES owners (id) ON DELETE CASCADE")
	f.MustStop("ON DELETE CASCADE", "AllowCascades")
	f.Source, _ = mysqlcdc.New(mysqlcdc.Config{URL: f.URL, AllowCascades: true})
	f.Start()
	f.AwaitEqual()
}

func stopsWithoutTransactions(f *capturetest.Fixture) {
	f.Do("ALTER TABLE @ ENGINE = MyISAM")
	f.MustStop("ENGINE=MyISAM")
}

func needsOnlyTheStatedPrivileges(f *capturetest.Fixture) {
	f.Do("CREATE USER feed IDENTIFIED BY 'p:/ w'", "GRANT SELECT, LOCK TABLES ON shop.* TO feed", "GRANT REPLICATION CLIENT ON *.* TO feed")
	_, address, _ := strings.Cut(f.URL, "(")
	address, _, _ = strings.Cut(address, ")")
	f.Source, _ = newSource(" mysql://feed:p%3A%2F%20w@" + address + "/shop?tls=preferred\n")
	f.MustStop("REPLICATION SLAVE")
	f.Do("GRANT REPLICATION SLAVE ON *.* TO feed")
	f.Start()
	f.Do("DELETE FROM @ WHERE id = 1")
	f.AwaitEqual()
}

func TestSettingsAndALostLog(t *testing.T) {
	t.Parallel()
	f := capturetest.NewFixture(t, capturetest.MySQL(t), newSource)
	for setting, wrong := range map[string][2]string{
		"binlog_format": {"MIXED", "ROW"}, "binlog_row_image": {"MINIMAL", "FULL"}, "binlog_row_metadata": {"MINIMAL", "FULL"},
	} {
		f.Do(fmt.Sprintf("SET GLOBAL %s = %s", setting, wrong[0]))
		f.MustStop(setting)
		f.Do(fmt.Sprintf("SET GLOBAL %s = %s", setting, wrong[1]))
	}

	f.Start()()
	f.Do("DELETE FROM @ WHERE id = 1", "FLUSH BINARY LOGS")
	capturetest.Await(t, func() string { // the server keeps a file until its transactions are on disk
		f.Do("FLUSH ENGINE LOGS", "PURGE BINARY LOGS TO 'binlog.000002'")
		if _, err := f.DB.Exec("SHOW BINLOG EVENTS IN 'binlog.000001' LIMIT 1"); err == nil {
			return "the first log is still there"
		}
		return ""
	})
	stop := f.Start()
	f.AwaitEqual()
	f.MustHaveRebuilt(4) // three of them stopped at a setting
	stop()

	compressed := "--log-bin-compress"
	if isMySQL {
		compressed = "--binlog-transaction-compression"
	}
	f.Restart(t, "--server-id=2", compressed) // as after a failover
	f.Do("UPDATE @ SET note = REPEAT('compressed ', 100)")
	stop = f.Start()
	f.AwaitEqual()
	f.MustHaveRebuilt(4)
	stop()

	f.Restart(t, "--binlog-ignore-db=shop")
	f.MustStop("binlog_ignore_db")
}

func TestKillsAndARestart(t *testing.T) {
	t.Parallel()
	capturetest.Chaos(t, capturetest.MySQL(t, "--max-binlog-size=256K"), newSource, "TestFeedChild")
}

func TestFeedChild(t *testing.T) { capturetest.Child(t, newSource) }
