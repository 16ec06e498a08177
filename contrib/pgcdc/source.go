// Package pgcdc feeds a read model from PostgreSQL's logical replication.
//
//	source, err := pgcdc.New(pgcdc.Config{URL: os.Getenv("DATABASE_URL")})
//	err = orders.Capture(ctx, readmodel.Capture[Order]{Source: source})
//
// It needs PostgreSQL 13 or later with wal_level=logical, and a user with the
// REPLICATION attribute. Each model has a replication slot of its own.
package pgcdc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// Config says where the table is.
type Config struct {
	// URL is a connection string in either of libpq's forms. It must reach the server itself, not a pooler.
	URL string
	// Slot names the replication slot. By default it is made from the database, the
	// namespace and the model. Set it if two Redis servers follow one table.
	Slot string
	// Publication names an existing publication of the table. By default the
	// source makes one, for which the user must own the table.
	Publication string
}

// Source is a PostgreSQL database, for readmodel.Capture. It connects only
// while it leads a feed. Unless Slot is set, it can serve several models.
type Source struct {
	cfg     Config
	connect *pgx.ConnConfig
}

var _ readmodel.Source = (*Source)(nil)

var (
	slotName    = regexp.MustCompile(`^[a-z0-9_]{0,63}$`)
	notSlotName = regexp.MustCompile(`[^a-z0-9_]`)
)

// New returns a source without connecting.
func New(cfg Config) (*Source, error) {
	if cfg.URL = strings.TrimSpace(cfg.URL); cfg.URL == "" {
		return nil, errors.New("pgcdc: the URL is empty; write one such as postgres://user:password@host/database")
	}
	if !slotName.MatchString(cfg.Slot) {
		return nil, fmt.Errorf("pgcdc: the slot name %q must be at most 63 lower-case letters, digits and underscores", cfg.Slot)
	}
	connect, err := pgx.ParseConfig(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("pgcdc: %w", err)
	}
	connect.ConnectTimeout = cmp.Or(connect.ConnectTimeout, 10*time.Second)
	for name := range connect.RuntimeParams {
		if _, ours := sessionSettings[strings.ToLower(name)]; ours || name == "replication" || strings.HasPrefix(name, "pool_") {
			delete(connect.RuntimeParams, name)
		}
	}
	maps.Copy(connect.RuntimeParams, sessionSettings)
	return &Source{cfg: cfg, connect: connect}, nil
}

// sessionSettings fix the text of values, and let a snapshot see all rows and take its time.
var sessionSettings = map[string]string{
	"client_encoding": "UTF8", "timezone": "UTC", "datestyle": "ISO", "bytea_output": "hex", "extra_float_digits": "3",
	"row_security": "off", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0",
}

// Drop removes the slot and the publication that the source made for a model,
// whose Table method gives the argument. Call it when a model is retired, since
// a slot that nobody reads makes the server keep its log for ever.
func (s *Source) Drop(ctx context.Context, table readmodel.Table) error {
	conn, err := pgx.ConnectConfig(ctx, s.connect)
	if err != nil {
		return classify(err)
	}
	defer hangUp(conn.PgConn())
	if err = dropSlot(ctx, conn, s.slot(table)); err == nil && s.cfg.Publication == "" {
		_, err = conn.Exec(ctx, "DROP PUBLICATION IF EXISTS "+quote(s.publication(table)))
	}
	return classify(err)
}

func (s *Source) slot(table readmodel.Table) string {
	sum := sha256.Sum256([]byte(cmp.Or(s.connect.Database, s.connect.User) + "\x00" + table.Model))
	return cmp.Or(s.cfg.Slot, fmt.Sprintf("rediskit_%.40s_%.6x", notSlotName.ReplaceAllString(strings.ToLower(table.Name), "_"), sum))
}

func (s *Source) publication(table readmodel.Table) string {
	return cmp.Or(s.cfg.Publication, s.slot(table))
}

func quote(name ...string) string { return pgx.Identifier(name).Sanitize() }

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever the error
}

// classify marks the server's errors that no retry can mend.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch server.Code {
		case "28000", "28P01", "3D000", "42501": // login, password, database, privilege
			err = readmodel.Stopf("%w", err)
		case "53400":
			err = readmodel.Stopf("%w; raise max_replication_slots", err)
		}
	}
	return fmt.Errorf("pgcdc: %w", err)
}
