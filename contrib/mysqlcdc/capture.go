package mysqlcdc

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// capture is one snapshot or stream of a table that has been found fit for it.
type capture struct {
	*Source
	db    *sql.DB
	table readmodel.Table

	mariaDB    bool
	variables  map[string]string
	columns    []column // in the model's order
	definition string   // a digest of those
}

func (s *Source) with(ctx context.Context, table readmodel.Table, body func(*capture) error) error {
	if table.Schema = cmp.Or(table.Schema, s.connect.DBName); table.Schema == "" {
		return classify(readmodel.Stopf("neither the URL nor table= names the database of table %s", table.Name))
	}
	connector, err := mysql.NewConnector(s.connect)
	if err != nil {
		return classify(readmodel.Stopf("%w", err))
	}
	c := &capture{Source: s, db: sql.OpenDB(connector), table: table}
	defer c.db.Close()
	if err = c.inspect(ctx); err == nil {
		err = body(c)
	}
	return classify(err)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (c *capture) qualified() string { return quote(c.table.Schema) + "." + quote(c.table.Name) }

// server tells this server from the others that may have the same transactions in another order.
func (c *capture) server() string {
	return cmp.Or(c.variables["server_uuid"], c.variables["server_id"])
}

// cursor is "definition server GTIDs".
func (c *capture) cursor(gtids string) string { return c.definition + " " + c.server() + " " + gtids }

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// queryText returns all rows of a small result. A NULL is "".
func queryText(ctx context.Context, db querier, query string, args ...any) (all [][]string, err error) {
	err = eachRow(ctx, db, query, args, func(raw []sql.RawBytes) error {
		row := make([]string, len(raw))
		for i := range raw {
			row[i] = string(raw[i])
		}
		all = append(all, row)
		return nil
	})
	return all, err
}

func eachRow(ctx context.Context, db querier, query string, args []any, do func([]sql.RawBytes) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	raw, targets := make([]sql.RawBytes, len(names)), make([]any, len(names))
	for i := range raw {
		targets[i] = &raw[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			err = do(raw)
		}
	}
	if err != nil {
		cancel() // or Close would read the rest of the table
		return err
	}
	return rows.Err()
}
