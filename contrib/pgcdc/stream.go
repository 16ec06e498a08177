package pgcdc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

const (
	// reportEvery is how often the server hears how much log it may drop, and the table's definition is read.
	reportEvery = time.Second
	// longestSilence allows for a server that is decoding a very large transaction.
	longestSilence = 2 * time.Minute
)

// Stream implements readmodel.Source.
func (s *Source) Stream(ctx context.Context, table readmodel.Table, cursor string, log readmodel.Log) error {
	return s.with(ctx, table, func(c *capture) error {
		from, history := parseCursor(cursor)
		if history != c.history {
			return readmodel.Rebuildf("table %s was altered, or the server was replaced", c.qualified)
		}
		if err := c.start(ctx, from); err != nil {
			return err
		}
		ctx, cancel := context.WithCancelCause(ctx)
		var watching sync.WaitGroup
		defer watching.Wait()
		defer cancel(nil)
		watching.Go(func() { cancel(c.watch(ctx)) })
		return (&stream{capture: c, log: log, reached: from}).run(ctx)
	})
}

func (c *capture) start(ctx context.Context, from pglogrepl.LSN) error {
	if err := c.checkUnchanged(ctx); err != nil {
		return err
	}
	if err := freeSlot(ctx, c.admin, c.slot); err != nil {
		return err
	}
	if err := c.checkSlot(ctx, from); err != nil {
		return err
	}
	publication := strings.ReplaceAll(quote(c.publication), "'", "''")
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + publication + "'"}}
	return pglogrepl.StartReplication(ctx, c.replication, quote(c.slot), from, options)
}

// watch returns when the table changes in a way that the log does not show.
func (c *capture) watch(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reportEvery):
		}
		if err := c.checkUnchanged(ctx); err != nil {
			return err
		}
	}
}

func (c *capture) checkUnchanged(ctx context.Context) error {
	definition, err := c.define(ctx)
	if err != nil {
		return err
	}
	if definition != c.definition {
		return readmodel.Rebuildf("table %s was altered", c.qualified)
	}
	whole, err := c.published(ctx)
	if err == nil && !whole {
		return readmodel.Rebuildf("publication %s no longer carries every change of %s", c.publication, c.qualified)
	}
	return err
}

// stream follows the replication connection.
type stream struct {
	*capture
	log       readmodel.Log
	reached   pglogrepl.LSN // the end of the last transaction, or of the log when idle
	inTx      bool
	positions []int // of the model's columns in the log's rows
	old, row  []readmodel.Value
}

func (s *stream) run(ctx context.Context) error {
	socket := s.replication.Conn()
	// A deadline wakes the read, since a context for each message would cost more than the message.
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })()
	for heard, nextReport := time.Now(), time.Now(); ; {
		if now := time.Now(); !now.Before(nextReport) {
			if now.Sub(heard) > longestSilence {
				return fmt.Errorf("the server has been silent for %v", longestSilence)
			}
			nextReport = now.Add(reportEvery)
			if err := errors.Join(socket.SetReadDeadline(nextReport), s.report(true)); err != nil && ctx.Err() == nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		message, err := s.replication.ReceiveMessage(context.Background())
		if err == nil {
			err, heard = s.receive(message), time.Now()
		}
		if err != nil && !pgconn.Timeout(err) && ctx.Err() == nil {
			return err
		}
	}
}

// report lets the server drop the log that Redis has stored.
func (s *stream) report(wantReply bool) error {
	saved, _ := parseCursor(s.log.Saved())
	update := pglogrepl.StandbyStatusUpdate{WALWritePosition: saved, ReplyRequested: wantReply}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), s.replication, update)
}

func (s *stream) receive(message pgproto3.BackendMessage) error {
	switch message := message.(type) {
	case *pgproto3.CopyData:
		return s.receiveData(message.Data)
	case *pgproto3.ErrorResponse:
		err := pgconn.ErrorResponseToPgError(message)
		if err.Code == "42704" || err.Code == "58P01" { // the log is from before the publication, or gone
			return readmodel.Rebuildf("%w", err)
		}
		return err
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return errors.New("the server ended the stream")
	}
	return nil
}

func (s *stream) receiveData(data []byte) error {
	switch {
	case len(data) == 0:
	case data[0] == pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return err
		}
		message, err := pglogrepl.Parse(record.WALData)
		if err != nil {
			return err
		}
		return s.apply(message)
	case data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err == nil && !s.inTx { // else an idle table would hold the whole server's log
			err = s.commit(keepalive.ServerWALEnd, time.Time{})
		}
		if err == nil && keepalive.ReplyRequested {
			err = s.report(false)
		}
		return err
	}
	return nil
}

func (s *stream) commit(end pglogrepl.LSN, at time.Time) error {
	s.reached, s.inTx = max(s.reached, end), false
	return s.log.Commit(s.cursor(s.reached), at)
}
