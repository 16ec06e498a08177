package call

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"
)

// cutShort reports whether err says that the caller stopped hearing from the
// other side, which may carry on regardless.
func cutShort(err error) bool {
	type timeout interface {
		error
		Timeout() bool
	}
	if t, ok := errors.AsType[timeout](err); ok && t.Timeout() {
		return true
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "dial"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) {
		return true
	}
	// gRPC statuses, some drivers and %v keep a timeout only as text. A false
	// match merely leaves a key uncached for some seconds.
	text := strings.ToLower(err.Error())
	for _, sign := range []string{"timeout", "timed out", "deadline", "canceled", "cancelled", "code = unavailable", "invalid connection"} {
		if strings.Contains(text, sign) {
			return true
		}
	}
	return false
}
