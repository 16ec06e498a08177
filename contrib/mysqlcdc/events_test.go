package mysqlcdc

import (
	"errors"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func TestAOnePhaseXACommitIsForgotten(t *testing.T) {
	for _, touched := range []bool{false, true} {
		s := &stream{capture: &capture{}, foreignXA: map[string]bool{}, tx: transaction{touched: touched}}
		err := errors.Join(
			s.applyStatement(&replication.QueryEvent{Query: []byte("XA END X'61',X'',1")}),
			s.apply(&replication.BinlogEvent{
				Header: &replication.EventHeader{EventType: replication.XA_PREPARE_LOG_EVENT},
				Event:  &replication.GenericEvent{Data: []byte{1}},
			}))
		if len(s.foreignXA) != 0 || errors.Is(err, readmodel.ErrRebuild) != touched {
			t.Errorf("touched %v: it still remembers %v, and gave the error %v", touched, s.foreignXA, err)
		}
	}
}
