package pgcdc

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

var (
	//go:embed sql/columns.sql
	columnsQuery string
	//go:embed sql/unique.sql
	uniqueQuery string
	//go:embed sql/identity.sql
	identityQuery string
	//go:embed sql/definition.sql
	definitionQuery string
)

// relation is what the catalog says of the table.
type relation struct {
	oid         uint32
	qualified   string // quoted, with its schema
	partitioned bool
	columns     []column // in the model's order
	definition  string
}

// from names the table without those that inherit from it, which have logs of their own.
func (r *relation) from() string {
	if r.partitioned {
		return r.qualified
	}
	return "ONLY " + r.qualified
}

func (c *capture) inspect(ctx context.Context) (err error) {
	for _, step := range []func(context.Context) error{c.checkServer, c.findTable, c.findColumns, c.checkUnique, c.checkIdentity} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	c.definition, err = c.define(ctx)
	return err
}

func (c *capture) checkServer(ctx context.Context) error {
	var level string
	var version, senders int
	const query = `SELECT current_setting('wal_level'), current_setting('server_version_num')::int, current_setting('max_wal_senders')::int`
	switch err := c.admin.QueryRow(ctx, query).Scan(&level, &version, &senders); {
	case err != nil:
		return err
	case version < 130000:
		return readmodel.Stopf("server_version_num is %d; change capture needs PostgreSQL 13 or later", version)
	case level != "logical":
		return readmodel.Stopf("wal_level is %s; set wal_level=logical and restart the server", level)
	case senders == 0:
		return readmodel.Stopf("max_wal_senders is 0; raise it and restart the server")
	}
	return nil
}

func (c *capture) givenName() string {
	if c.table.Schema == "" {
		return quote(c.table.Name)
	}
	return quote(c.table.Schema, c.table.Name)
}

func (c *capture) findTable(ctx context.Context) error {
	const query = `SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind = 'p'
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p') AND c.relpersistence = 'p'`
	err := c.admin.QueryRow(ctx, query, c.givenName()).Scan(&c.oid, &c.qualified, &c.partitioned)
	if errors.Is(err, pgx.ErrNoRows) {
		return readmodel.Stopf("there is no table %s, or it is a view or UNLOGGED; name a logged table with table=", c.givenName())
	}
	return err
}

func (c *capture) findColumns(ctx context.Context) error {
	rows, _ := c.admin.Query(ctx, columnsQuery, c.oid) // CollectRows returns the error
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[column])
	if err != nil {
		return err
	}
	var names []string
	for _, column := range all {
		names = append(names, column.Name)
	}
	positions, err := c.table.Find(names)
	if err != nil {
		return readmodel.Stopf("%w", err)
	}
	for i, at := range positions {
		column := all[at]
		if column.Generated {
			return readmodel.Stopf(`column %s is generated, so the log does not carry it; leave its field out with db:"-"`, column.Name)
		}
		column.Array = column.Array && slices.Contains(c.table.JSON, c.table.Columns[i])
		c.columns = append(c.columns, column)
	}
	return nil
}

func (c *capture) columnNames() (names []string) {
	for _, column := range c.columns {
		names = append(names, column.Name)
	}
	return names
}

func (c *capture) checkUnique(ctx context.Context) error {
	rows, _ := c.admin.Query(ctx, uniqueQuery, c.oid)
	indexes, err := pgx.CollectRows(rows, pgx.RowTo[[]string])
	if err != nil {
		return err
	}
	return c.table.CheckUnique(indexes)
}

// checkIdentity must come before the table is published, which would make
// UPDATE and DELETE fail on one that has no replica identity.
func (c *capture) checkIdentity(ctx context.Context) error {
	rows, _ := c.admin.Query(ctx, identityQuery, c.oid)
	var name string
	var identity []string
	_, err := pgx.ForEachRow(rows, []any{&name, &identity}, func() error {
		if !c.table.KeyWithin(identity) {
			return readmodel.Stopf("the log would not say which row of %s changed; run ALTER TABLE %[1]s REPLICA IDENTITY FULL", name)
		}
		return nil
	})
	return err
}

// define returns a digest of all that can change the rows without a word in the log.
func (c *capture) define(ctx context.Context) (definition string, err error) {
	err = c.admin.QueryRow(ctx, definitionQuery, c.givenName(), c.columnNames()).Scan(&definition)
	return definition, err
}
