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
	// A false match merely leaves a key uncached for some seconds.
	return brokeOff(err, "deadline", "canceled", "cancelled", "conn closed")
}

// MayHaveRun reports whether the work behind err may have been done all the
// same. Unlike [OutcomeOf] it takes "the card was cancelled" for a plain answer.
func MayHaveRun(err error) bool {
	return brokeOff(err, "context canceled", "deadline exceeded", "deadlineexceeded", "code = canceled", "request canceled")
}

// brokenSigns are for gRPC statuses, some drivers and %v, which keep a timeout or a broken connection only as text.
var brokenSigns = []string{
	"timeout", "timed out", "code = unavailable", "invalid connection", "connection reset", "broken pipe",
	"bad connection", ": eof", "unexpected eof", "lost connection", "closed the connection", "closed network connection",
}

func brokeOff(err error, moreSigns ...string) bool {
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
	text := strings.ToLower(err.Error())
	for _, sign := range append(moreSigns, brokenSigns...) {
		if strings.Contains(text, sign) {
			return true
		}
	}
	return false
}
