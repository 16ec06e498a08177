package mysqlcdc

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

const beginSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

// Snapshot implements readmodel.Source.
func (s *Source) Snapshot(ctx context.Context, table readmodel.Table, log readmodel.Log) (cursor string, err error) {
	err = s.with(ctx, table, func(c *capture) error {
		conn, err := c.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		// The server must wait while Redis is behind.
		err = execute(ctx, conn, "SET NAMES utf8mb4", "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
			"SET time_zone = '+00:00', sql_mode = '', net_write_timeout = 3600, sql_select_limit = 18446744073709551615")
		if err != nil {
			return err
		}
		begin := c.beginMySQL
		if c.mariaDB {
			begin = beginMariaDB
		}
		gtids, err := begin(ctx, conn)
		if err != nil {
			return err
		}
		cursor = c.cursor(strings.ReplaceAll(gtids, "\n", ""))
		return c.copyRows(ctx, conn, log)
	})
	return cursor, err
}

func execute(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// beginMariaDB opens the snapshot and returns its place in the log, which MariaDB knows.
func beginMariaDB(ctx context.Context, conn *sql.Conn) (gtids string, err error) {
	if err := execute(ctx, conn, "SET max_statement_time = 0", beginSnapshot); err != nil {
		return "", err
	}
	place, err := queryText(ctx, conn, "SHOW STATUS WHERE variable_name IN ('binlog_snapshot_file', 'binlog_snapshot_position')")
	if err != nil {
		return "", err
	}
	if len(place) != 2 {
		return "", errors.New("the server gave no binlog_snapshot_position")
	}
	err = conn.QueryRowContext(ctx, "SELECT BINLOG_GTID_POS(?, ?)", place[0][1], place[1][1]).Scan(&gtids)
	return gtids, err
}

// beginMySQL holds the table's writers back for as long as it takes to open the
// snapshot and read the log's place. They would queue behind a lock that waits,
// so it soon gives up, to be retried.
func (c *capture) beginMySQL(ctx context.Context, conn *sql.Conn) (gtids string, err error) {
	lock, err := c.db.Conn(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close() // after an error the lock goes when the pool closes
	if err := execute(ctx, lock, "SET lock_wait_timeout = 1", "LOCK TABLES "+c.qualified()+" READ"); err != nil {
		return "", err
	}
	if err := execute(ctx, conn, "SET max_execution_time = 0", beginSnapshot); err != nil {
		return "", err
	}
	if err := conn.QueryRowContext(ctx, "SELECT @@GLOBAL.gtid_executed").Scan(&gtids); err != nil {
		return "", err
	}
	return gtids, execute(ctx, lock, "UNLOCK TABLES")
}

func (c *capture) copyRows(ctx context.Context, conn *sql.Conn, log readmodel.Log) error {
	var selected []string
	for _, column := range c.columns {
		selected = append(selected, column.selected)
	}
	// The argument brings the binary protocol. As text a FLOAT would have only six digits.
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + c.qualified() + " WHERE ?"
	row := make([]readmodel.Value, len(c.columns))
	return eachRow(ctx, conn, query, []any{1}, func(raw []sql.RawBytes) error {
		for i, text := range raw {
			if row[i] = (readmodel.Value{Null: true}); text != nil {
				row[i] = c.columns[i].value(string(text))
			}
		}
		return log.Insert(row)
	})
}
