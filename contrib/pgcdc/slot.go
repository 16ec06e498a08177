package pgcdc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// publish makes sure that the publication carries all of the table's changes.
func (c *capture) publish(ctx context.Context, own bool) error {
	if whole, err := c.published(ctx); whole || err != nil {
		return err
	}
	name := quote(c.publication)
	create := fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (publish_via_partition_root = true)", name, c.from())
	if !own {
		return readmodel.Stopf("publication %s is missing, or does not carry every change of %s; make it with %s", name, c.qualified, create)
	}
	if _, err := c.admin.Exec(ctx, "DROP PUBLICATION IF EXISTS "+name+"; "+create); err != nil {
		return fmt.Errorf("%w; the table's owner can run %s", err, create)
	}
	return nil
}

func (c *capture) published(ctx context.Context) (whole bool, err error) {
	// Row filters and column lists came with version 15, hence the detour through JSON.
	const query = `SELECT EXISTS (
		SELECT FROM pg_publication p JOIN pg_publication_tables t USING (pubname)
		WHERE pubname = $1 AND format('%I.%I', schemaname, tablename) = $2
		  AND pubinsert AND pubupdate AND pubdelete AND pubtruncate
		  AND to_jsonb(t) ->> 'rowfilter' IS NULL AND coalesce(to_jsonb(t) -> 'attnames' ?& $3, true))`
	err = c.admin.QueryRow(ctx, query, c.publication, c.qualified, c.columnNames()).Scan(&whole)
	return whole, err
}

// freeSlot ends the connection of a former leader, which may be frozen or cut off.
func freeSlot(ctx context.Context, conn *pgx.Conn, slot string) error {
	const query = `SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
		WHERE slot_name = $1 AND database = current_database() AND plugin = 'pgoutput' AND active`
	for range 100 {
		if tag, err := conn.Exec(ctx, query, slot); err != nil || tag.RowsAffected() == 0 {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return fmt.Errorf("slot %s is still in use", slot)
}

func dropSlot(ctx context.Context, conn *pgx.Conn, slot string) error {
	if err := freeSlot(ctx, conn, slot); err != nil {
		return err
	}
	const query = `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
		WHERE slot_name = $1 AND database = current_database() AND plugin = 'pgoutput'`
	_, err := conn.Exec(ctx, query, slot)
	return err
}

// checkSlot asks for a rebuild unless the slot still has all changes after from.
// The server itself would skip ahead in silence.
func (c *capture) checkSlot(ctx context.Context, from pglogrepl.LSN) error {
	const query = `SELECT coalesce(wal_status = 'lost' OR restart_lsn IS NULL, true), coalesce(confirmed_flush_lsn > $2::text::pg_lsn, true)
		FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()`
	var lost, ahead bool
	switch err := c.admin.QueryRow(ctx, query, c.slot, from.String()).Scan(&lost, &ahead); {
	case errors.Is(err, pgx.ErrNoRows):
		return readmodel.Rebuildf("slot %s is gone", c.slot)
	case err != nil:
		return err
	case lost:
		return readmodel.Rebuildf("the server has removed the log of slot %s; see max_slot_wal_keep_size", c.slot)
	case ahead:
		return readmodel.Rebuildf("slot %s is past the checkpoint in Redis", c.slot)
	}
	return nil
}
