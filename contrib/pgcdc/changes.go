package pgcdc

import (
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// apply hands one of pgoutput's messages to the log.
func (s *stream) apply(message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		s.inTx = true
	case *pglogrepl.CommitMessage:
		return s.commit(m.TransactionEndLSN, m.CommitTime)
	case *pglogrepl.RelationMessage:
		if m.RelationID == s.oid {
			return s.describe(m)
		}
	case *pglogrepl.InsertMessage:
		if m.RelationID == s.oid {
			return s.log.Insert(s.read(&s.row, m.Tuple))
		}
	case *pglogrepl.UpdateMessage:
		if m.RelationID == s.oid {
			return s.update(m)
		}
	case *pglogrepl.DeleteMessage:
		if m.RelationID == s.oid {
			return s.log.Delete(s.read(&s.old, m.OldTuple))
		}
	case *pglogrepl.TruncateMessage:
		if slices.Contains(m.RelationIDs, s.oid) {
			return readmodel.Rebuildf("table %s was truncated", s.qualified)
		}
	}
	return nil
}

// describe finds the columns by name, as they were when the following rows were written.
func (s *stream) describe(m *pglogrepl.RelationMessage) (err error) {
	var names, identity []string
	for _, column := range m.Columns {
		if names = append(names, column.Name); column.Flags&1 != 0 {
			identity = append(identity, column.Name)
		}
	}
	if s.positions, err = s.table.Find(names); err != nil {
		return readmodel.Rebuildf("%w", err)
	}
	if !s.table.KeyWithin(identity) {
		return readmodel.Rebuildf("the replica identity of %s lacked the key", s.qualified)
	}
	return nil
}

func (s *stream) update(m *pglogrepl.UpdateMessage) error {
	row := s.read(&s.row, m.NewTuple)
	if m.OldTuple == nil {
		return s.log.Update(nil, row)
	}
	old := s.read(&s.old, m.OldTuple)
	for i := range row {
		if row[i].Unchanged && !old[i].Null { // a NULL here only means that the column is not in the identity
			row[i] = old[i]
		}
	}
	return s.log.Update(old, row)
}

func (s *stream) read(into *[]readmodel.Value, tuple *pglogrepl.TupleData) []readmodel.Value {
	row := (*into)[:0]
	for i, at := range s.positions {
		if data := tuple.Columns[at]; data.DataType == pglogrepl.TupleDataTypeToast {
			row = append(row, readmodel.Value{Unchanged: true})
		} else {
			row = append(row, s.columns[i].value(data.Data, data.DataType == pglogrepl.TupleDataTypeNull))
		}
	}
	*into = row
	return row
}
