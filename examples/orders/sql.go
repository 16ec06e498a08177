package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/rediskitgen/rediskit/contrib/mysqlcdc"
	"github.com/rediskitgen/rediskit/contrib/pgcdc"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// table is example_orders in PostgreSQL, MySQL or MariaDB.
type table struct {
	db       *sql.DB
	source   readmodel.Source
	postgres bool
}

// createTable fails if the table exists, so that dropping it later harms nobody's data.
func createTable(ctx context.Context, address string) (t *table, err error) {
	t = &table{postgres: strings.HasPrefix(address, "postgres")}
	driver, dsn := "pgx", address
	if t.postgres {
		t.source, err = pgcdc.New(pgcdc.Config{URL: address})
	} else {
		driver, dsn = "mysql", mysqlDSN(address)
		t.source, err = mysqlcdc.New(mysqlcdc.Config{URL: address})
	}
	if err != nil {
		return nil, err
	}
	if t.db, err = sql.Open(driver, dsn); err != nil {
		return nil, err
	}
	err = t.exec(ctx, `CREATE TABLE example_orders (
		id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(20) NOT NULL, cents BIGINT NOT NULL, version BIGINT NOT NULL)`)
	if err != nil {
		return nil, errors.Join(err, t.db.Close())
	}
	return t, nil
}

// mysqlDSN turns a URL into the driver's own form.
func mysqlDSN(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	cfg := mysql.NewConfig()
	cfg.User, cfg.Net, cfg.Addr, cfg.DBName = u.User.Username(), "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	cfg.Passwd, _ = u.User.Password()
	return cfg.FormatDSN() + "?" + u.RawQuery
}

func (t *table) drop(ctx context.Context, model readmodel.Table) (err error) {
	if source, ok := t.source.(*pgcdc.Source); ok {
		err = source.Drop(ctx, model) // a slot left behind would fill the server's disk
	}
	return errors.Join(err, t.exec(ctx, "DROP TABLE example_orders"), t.db.Close())
}

// dialect numbers the placeholders for PostgreSQL.
func (t *table) dialect(query string) string {
	for n := 1; t.postgres && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", fmt.Sprint("$", n), 1)
	}
	return query
}

func (t *table) exec(ctx context.Context, query string, args ...any) error {
	_, err := t.db.ExecContext(ctx, t.dialect(query), args...)
	return err
}

func (t *table) Save(ctx context.Context, o *Order) error {
	query := "UPDATE example_orders SET user_id = ?, status = ?, cents = ?, version = ? WHERE id = ?"
	if o.Version++; o.Version == 1 {
		query = "INSERT INTO example_orders (user_id, status, cents, version, id) VALUES (?, ?, ?, ?, ?)"
	}
	return t.exec(ctx, query, o.UserID, o.Status, o.Cents, o.Version, o.ID)
}

func (t *table) Cancel(ctx context.Context, o Order) error {
	return t.exec(ctx, "DELETE FROM example_orders WHERE id = ?", o.ID)
}

func (t *table) Spent(ctx context.Context, userID int64) (cents int64, err error) {
	err = t.db.QueryRowContext(ctx, t.dialect("SELECT COALESCE(SUM(cents), 0) FROM example_orders WHERE user_id = ?"), userID).Scan(&cents)
	return cents, err
}
