package pgcdc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// capture is one snapshot or stream of a table that has been found fit for it.
type capture struct {
	admin       *pgx.Conn
	replication *pgconn.PgConn
	table       readmodel.Table
	slot        string
	publication string

	relation
	// history changes when the log before no longer leads to the table as it is.
	history string
}

func (s *Source) with(ctx context.Context, table readmodel.Table, body func(*capture) error) (err error) {
	defer func() { err = classify(err) }()
	c := &capture{table: table, slot: s.slot(table), publication: s.publication(table)}
	if c.admin, err = pgx.ConnectConfig(ctx, s.connect); err != nil {
		return err
	}
	defer hangUp(c.admin.PgConn())
	if err := c.inspect(ctx); err != nil {
		return err
	}

	config := s.connect.Config.Copy()
	config.RuntimeParams["replication"] = "database"
	if c.replication, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return err
	}
	defer hangUp(c.replication)
	system, err := pglogrepl.IdentifySystem(ctx, c.replication)
	if err != nil {
		return err
	}
	c.history = fmt.Sprintf("%s.%d.%s", system.SystemID, system.Timeline, c.definition)
	return body(c)
}

func (c *capture) cursor(lsn pglogrepl.LSN) string { return lsn.String() + " " + c.history }

func parseCursor(cursor string) (lsn pglogrepl.LSN, history string) {
	position, history, _ := strings.Cut(cursor, " ")
	lsn, _ = pglogrepl.ParseLSN(position) // another source's cursor fails by its history
	return lsn, history
}

// Snapshot implements readmodel.Source. It makes the slot anew, and reads the table as of the slot's start.
func (s *Source) Snapshot(ctx context.Context, table readmodel.Table, log readmodel.Log) (cursor string, err error) {
	err = s.with(ctx, table, func(c *capture) error {
		if err := c.publish(ctx, s.cfg.Publication == ""); err != nil {
			return err
		}
		if err := dropSlot(ctx, c.admin, c.slot); err != nil {
			return err
		}
		start, err := c.createSlot(ctx)
		if err != nil {
			return err
		}
		cursor = c.cursor(start)
		if err = c.copyRows(ctx, log); errors.Is(classify(err), readmodel.ErrStopped) {
			hangUp(c.replication)
			err = errors.Join(err, dropSlot(ctx, c.admin, c.slot)) // nobody will come to read it
		}
		return err
	})
	return cursor, err
}

func (c *capture) createSlot(ctx context.Context) (pglogrepl.LSN, error) {
	if err := c.replication.Exec(ctx, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ").Close(); err != nil {
		return 0, err
	}
	options := pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: "USE_SNAPSHOT"}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, c.replication, quote(c.slot), "pgoutput", options)
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(slot.ConsistentPoint)
}

func (c *capture) copyRows(ctx context.Context, log readmodel.Log) error {
	var names []string
	for _, column := range c.columns {
		names = append(names, quote(column.Name))
	}
	results := c.replication.Exec(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+c.from())
	row := make([]readmodel.Value, len(c.columns))
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			for i, text := range rows.Values() {
				row[i] = c.columns[i].value(text, text == nil)
			}
			if err := log.Insert(row); err != nil {
				return err
			}
		}
	}
	return results.Close()
}
