package call_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

// These have the shapes of the errors of pgx and lib/pq, go-sql-driver/mysql and gRPC.
type (
	pgError    struct{ code string }
	mysqlError struct{ SQLState [5]byte }
	grpcError  struct{ status *status }
	status     struct{ code code }
	code       uint32
)

func (e *pgError) Error() string         { return "pg " + e.code }
func (e *pgError) SQLState() string      { return e.code }
func (e *mysqlError) Error() string      { return "mysql " + string(e.SQLState[:]) }
func (e *grpcError) Error() string       { return fmt.Sprint("grpc ", e.status) }
func (e *grpcError) GRPCStatus() *status { return e.status }
func (s *status) Code() code             { return s.code }

func TestIsMistake(t *testing.T) {
	for err, want := range map[error]bool{
		sql.ErrNoRows:                            true,
		sql.ErrConnDone:                          false,
		errors.New("no rows in result set"):      true,
		errors.New("record not found"):           true,
		errors.New("DNS record not found"):       false,
		&pgError{"22P02"}:                        true,
		&pgError{"23505"}:                        true,
		&pgError{"57014"}:                        false,
		(*pgError)(nil):                          false,
		&mysqlError{[5]byte([]byte("23000"))}:    true,
		&mysqlError{[5]byte([]byte("HY000"))}:    false,
		&grpcError{&status{5}}:                   true,
		&grpcError{&status{16}}:                  true,
		&grpcError{&status{8}}:                   false,
		&grpcError{&status{14}}:                  false,
		&grpcError{}:                             false,
		errors.Join(io.EOF, &pgError{"23503"}):   true,
		errors.Join(io.EOF, io.ErrUnexpectedEOF): false,
	} {
		if call.IsMistake(err) != want || call.IsMistake(fmt.Errorf("get: %w", err)) != want {
			t.Errorf("%v: want %t", err, want)
		}
	}
}

func TestMayHaveRun(t *testing.T) {
	for err, want := range map[error]bool{
		errors.New("the card was cancelled"):                      false,
		errors.New("the payment's deadline has passed"):           false,
		&net.OpError{Op: "dial", Err: errors.New("refused")}:      false,
		&net.OpError{Op: "read", Err: errors.New("reset")}:        true,
		errors.New(`Post "https://bank": EOF`):                    true,
		errors.New("charge: context deadline exceeded"):           true,
		errors.New("rpc error: code = DeadlineExceeded desc = x"): true,
		errors.New("504 Gateway Timeout"):                         true,
	} {
		if call.MayHaveRun(err) != want {
			t.Errorf("%v: want %t", err, want)
		}
	}
}

func TestABrokenConnectionLeavesAWriteUncertainEvenAsText(t *testing.T) {
	for text, want := range map[string]call.Outcome{
		"commit: read tcp: connection reset by peer": call.Uncertain,
		"commit: unexpected EOF":                     call.Uncertain,
		"insert: driver: bad connection":             call.Uncertain,
		"Lost connection to MySQL server":            call.Uncertain,
		"the name is taken":                          call.Failed,
	} {
		if got := call.OutcomeOf(t.Context(), errors.New(text)); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}
