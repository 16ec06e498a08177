package cache_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

func TestMain(m *testing.M) {
	redistest.Overlap()
	// go-redis redials a dead server for a second after its client is closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}
