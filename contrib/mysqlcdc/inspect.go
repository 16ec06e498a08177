package mysqlcdc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func (c *capture) inspect(ctx context.Context) error {
	for _, step := range []func(context.Context) error{c.checkServer, c.findTable, c.checkFilters, c.findColumns, c.checkUnique, c.checkCascades} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *capture) checkServer(ctx context.Context) error {
	rows, err := queryText(ctx, c.db, "SHOW GLOBAL VARIABLES")
	if err != nil {
		return err
	}
	c.variables = map[string]string{}
	for _, row := range rows {
		c.variables[row[0]] = row[1]
	}
	c.mariaDB = strings.Contains(c.variables["version"], "MariaDB")

	needs := [][2]string{{"log_bin", "ON"}, {"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_metadata", "FULL"}}
	if !c.mariaDB {
		needs = append(needs, [2]string{"gtid_mode", "ON"}, [2]string{"binlog_row_value_options", ""})
	}
	if c.variables["read_only"] == "ON" { // a replica, which must log what it applies
		needs = append(needs, [2]string{"log_slave_updates", "ON"})
		c.variables["log_slave_updates"] = cmp.Or(c.variables["log_replica_updates"], c.variables["log_slave_updates"])
	}
	var wrong []string
	for _, need := range needs {
		if have := c.variables[need[0]]; have != need[1] {
			wrong = append(wrong, fmt.Sprintf("%s is %q and must be %q", need[0], have, need[1]))
		}
	}
	if wrong != nil {
		return readmodel.Stopf("the server's %s", strings.Join(wrong, "; "))
	}
	return nil
}

// about queries information_schema, with the table's schema and name as the arguments.
func (c *capture) about(ctx context.Context, query string) ([][]string, error) {
	return queryText(ctx, c.db, query, c.table.Schema, c.table.Name)
}

func (c *capture) findTable(ctx context.Context) error {
	rows, err := c.about(ctx, `SELECT table_schema, table_name, engine, (SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)
		FROM information_schema.tables t WHERE table_schema = ? AND table_name = ? AND table_type = 'BASE TABLE'`)
	switch {
	case err != nil:
		return err
	case len(rows) == 0:
		return readmodel.Stopf("there is no plain table %s that the user may read; name one with table=", c.qualified())
	case rows[0][3] != "YES":
		return readmodel.Stopf("table %s has ENGINE=%s, which gives no consistent snapshot; use InnoDB", c.qualified(), rows[0][2])
	}
	c.table.Schema, c.table.Name = rows[0][0], rows[0][1] // in the letter case that the log has
	return nil
}

func (c *capture) checkFilters(ctx context.Context) error {
	rows, err := queryText(ctx, c.db, "SHOW BINARY LOG STATUS")
	if err != nil { // its name before MySQL 8.2, and in MariaDB
		rows, err = queryText(ctx, c.db, "SHOW MASTER STATUS")
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	lists := func(databases string) bool { return slices.Contains(strings.Split(databases, ","), c.table.Schema) }
	if only, never := rows[0][2], rows[0][3]; only != "" && !lists(only) || lists(never) {
		return readmodel.Stopf("binlog_do_db or binlog_ignore_db keeps database %s out of the log", c.table.Schema)
	}
	return nil
}

func (c *capture) findColumns(ctx context.Context) error {
	rows, err := c.about(ctx, `SELECT column_name, data_type, column_type, character_set_name, character_octet_length
		FROM information_schema.columns WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position`)
	if err != nil {
		return err
	}
	var names []string
	for _, row := range rows {
		if names = append(names, row[0]); strings.Contains(row[2], " COMPRESSED") {
			return readmodel.Stopf("column %s is COMPRESSED, and such rows cannot be read from the log", row[0])
		}
	}
	positions, err := c.table.Find(names)
	if err != nil {
		return readmodel.Stopf("%w", err)
	}
	digest := sha256.New()
	for _, at := range positions {
		row := rows[at]
		column, err := newColumn(row[0], row[1], row[2], row[3], row[4], c.connect.Loc)
		if err != nil {
			return readmodel.Stopf(`column %s has %w; convert it, or leave its field out with db:"-"`, row[0], err)
		}
		c.columns = append(c.columns, column)
		fmt.Fprintf(digest, "%q %v", row, column.zone)
	}
	c.definition = fmt.Sprintf("%.8x", digest.Sum(nil))
	return nil
}

func (c *capture) checkUnique(ctx context.Context) error {
	rows, err := c.about(ctx, `SELECT index_name, column_name FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? AND non_unique = 0`)
	if err != nil {
		return err
	}
	indexes := map[string][]string{}
	for _, row := range rows {
		indexes[row[0]] = append(indexes[row[0]], row[1])
	}
	return c.table.CheckUnique(slices.Collect(maps.Values(indexes)))
}

// checkCascades refuses a table whose rows InnoDB changes behind the log's back.
func (c *capture) checkCascades(ctx context.Context) error {
	if c.cfg.AllowCascades {
		return nil
	}
	// Unlike information_schema, this shows the foreign keys to a user who may only read.
	rows, err := queryText(ctx, c.db, "SHOW CREATE TABLE "+c.qualified())
	if err != nil {
		return err
	}
	for line := range strings.Lines(rows[0][1]) {
		if line = strings.Trim(line, " ,\n"); strings.HasPrefix(line, "CONSTRAINT ") && c.cascades(line) {
			return readmodel.Stopf("the log does not show what this does to table %s: %s; make it RESTRICT, or set AllowCascades", c.qualified(), line)
		}
	}
	return nil
}

func (c *capture) cascades(constraint string) bool {
	own, actions, isForeignKey := strings.Cut(constraint, " REFERENCES ")
	_, own, _ = strings.Cut(own, " FOREIGN KEY ")
	stored := slices.ContainsFunc(c.columns, func(column column) bool { return mentions(own, column.name) })
	changes := strings.Contains(actions, " CASCADE") || strings.Contains(actions, " SET NULL")
	return isForeignKey && (strings.Contains(actions, "ON DELETE CASCADE") || stored && changes)
}
