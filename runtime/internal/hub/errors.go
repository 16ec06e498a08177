package hub

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

var (
	// ErrUnavailable matches every error that means Redis could not serve a
	// command. Unless it is also ErrDown, the command may have run.
	ErrUnavailable = errors.New("rediskit: Redis is unavailable")
	// ErrDown means that the command was not sent, because its node is down.
	ErrDown = fmt.Errorf("%w: it fails its health probe", ErrUnavailable)

	errTimeout  = fmt.Errorf("%w: no reply within the Kit's timeout", ErrUnavailable)
	errReadOnly = fmt.Errorf("%w: it takes no writes", ErrUnavailable)
	errMoving   = fmt.Errorf("%w: a slot is moving", ErrUnavailable)
)

// writeRefusals start the replies of a server that takes no write at all, not even an eviction.
var writeRefusals = []string{"READONLY", "MISCONF", "NOREPLICAS"}

// refusals start the other replies of a server that is up but cannot do its job.
var refusals = []string{
	"LOADING", "BUSY ", "CLUSTERDOWN", "MASTERDOWN", "OOM",
	"NOAUTH", "WRONGPASS", "MOVED", "ASK ", "max number of clients",
	"Script attempted to access a non local key", // one that it deleted while its slot was moving
}

// classify wraps in ErrUnavailable every error that is not about the command itself.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if startsWith(err, writeRefusals) {
		return fmt.Errorf("%w: %s", errReadOnly, err.Error())
	}
	if redis.HasErrorPrefix(err, "TRYAGAIN") {
		return fmt.Errorf("%w: %s", errMoving, err.Error())
	}
	if _, answered := errors.AsType[redis.Error](err); answered && !startsWith(err, refusals) {
		return err
	}
	// A socket's deadline error must not pass for the caller's own, so only the text is kept.
	return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
}

func lacksScript(err error) bool { return redis.HasErrorPrefix(err, "NOSCRIPT") }

func startsWith(err error, prefixes []string) bool {
	for _, prefix := range prefixes {
		if redis.HasErrorPrefix(err, prefix) {
			return true
		}
	}
	return false
}

// caught is an error reply that a script passed on as text.
type caught string

func (e caught) Error() string { return string(e) }
func (caught) RedisError()     {}

// ScriptError returns the error for a reply that a script caught with
// redis.pcall. Like a command's own, it matches ErrUnavailable if the server
// is out of memory, read-only or the like.
func ScriptError(reply string) error { return classify(caught(reply)) }
