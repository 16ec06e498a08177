package mysqlcdc

import (
	"slices"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

const mariaDBPreparedXA = 64 // a flag of its GTID event

// stream turns the log's events into the model's changes.
type stream struct {
	*capture
	log   readmodel.Log
	gtids string // up to the last commit

	tx        transaction
	foreignXA map[string]bool // prepared XA transactions that left the table alone

	described *replication.TableMapEvent
	positions []int // of the model's columns in the log's rows
	old, row  []readmodel.Value
}

// transaction is what is known of the one that the log is in.
type transaction struct {
	open      bool
	xa        bool   // its rows are logged before it is known to commit
	touched   bool   // it has rows of the table
	xid       string // of an XA transaction
	committed time.Time
}

func (s *stream) apply(event *replication.BinlogEvent) error {
	logged := time.Unix(int64(event.Header.Timestamp), 0)
	switch e := event.Event.(type) {
	case *replication.MariadbGTIDEvent:
		s.tx = transaction{open: !e.IsStandalone(), xa: e.Flags&mariaDBPreparedXA != 0, committed: logged}
	case *replication.GTIDEvent:
		s.tx = transaction{committed: e.ImmediateCommitTime()}
	case *replication.GtidTaggedLogEvent:
		s.tx = transaction{committed: e.ImmediateCommitTime()}
	case *replication.RowsEvent:
		return s.applyRows(e)
	case *replication.QueryEvent:
		return s.applyStatement(e)
	case *replication.XIDEvent:
		return s.commit(e.GSet)
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			if err := s.apply(inner); err != nil {
				return err
			}
		}
	default:
		return s.applyOther(event)
	}
	return nil
}

func (s *stream) applyOther(event *replication.BinlogEvent) error {
	switch kind := event.Header.EventType; kind {
	case replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2:
		if !s.tx.open {
			return s.log.Commit(s.cursor(s.gtids), time.Time{})
		}
	case replication.XA_PREPARE_LOG_EVENT:
		s.tx.open = false
		if e, ok := event.Event.(*replication.GenericEvent); ok && len(e.Data) > 0 && e.Data[0] != 0 {
			delete(s.foreignXA, s.tx.xid) // it commits in one phase, so no XA COMMIT follows
			if s.tx.touched {
				return s.committedXA()
			}
		}
	case replication.INCIDENT_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return readmodel.Rebuildf("the log has an %v, which stands for unknown rows", kind)
	}
	return nil
}

func (s *stream) commit(gtids gomysql.GTIDSet) error {
	if s.tx.open = false; gtids == nil { // from before the first GTID event, and so before the cursor
		return nil
	}
	s.gtids = gtids.String()
	return s.log.Commit(s.cursor(s.gtids), s.tx.committed)
}

func (s *stream) applyRows(e *replication.RowsEvent) error {
	if !s.owns(e.Table) {
		return nil
	}
	if s.tx.touched = true; s.tx.xa {
		return nil
	}
	err := s.describe(e.Table)
	for i := 0; i < len(e.Rows) && err == nil; i++ {
		if err = s.read(&s.row, e, i); err != nil {
			break
		}
		switch e.Type() {
		case replication.EnumRowsEventTypeInsert:
			err = s.log.Insert(s.row)
		case replication.EnumRowsEventTypeDelete:
			err = s.log.Delete(s.row)
		case replication.EnumRowsEventTypeUpdate: // its rows are old and new in turn
			if i%2 == 1 {
				err = s.log.Update(s.old, s.row)
			}
			s.old, s.row = s.row, s.old
		default:
			err = readmodel.Rebuildf("the log has a partial update; see binlog_row_value_options")
		}
	}
	return err
}

// describe finds the columns by name, as they were when the rows were written.
func (s *stream) describe(table *replication.TableMapEvent) (err error) {
	if table == s.described {
		return nil
	}
	if len(table.ColumnName) == 0 {
		return readmodel.Rebuildf("rows were logged without binlog_row_metadata=FULL")
	}
	if s.positions, err = s.table.Find(table.ColumnNameString()); err != nil {
		return readmodel.Rebuildf("%w", err)
	}
	enums, sets := table.EnumStrValueMap(), table.SetStrValueMap()
	for i, at := range s.positions {
		s.columns[i].labels = slices.Concat(enums[at], sets[at])
	}
	s.described = table
	return nil
}

func (s *stream) read(into *[]readmodel.Value, e *replication.RowsEvent, n int) error {
	*into = (*into)[:0]
	for i, at := range s.positions {
		if slices.Contains(e.SkippedColumns[n], at) {
			return readmodel.Rebuildf("rows were logged without binlog_row_image=FULL")
		}
		value, err := s.columns[i].logged(e.Rows[n][at])
		if err != nil {
			return readmodel.Rebuildf("%w", err)
		}
		*into = append(*into, value)
	}
	return nil
}
