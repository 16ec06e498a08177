package discovery_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/discovery"
)

func TestOnlyAFailedConnectionCountsAgainstAnInstance(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	register(kit, "a")
	conn := must(must(discovery.NewPool(kit, "users", dial)).Next(t.Context()))
	defer conn.Release()
	refused := fmt.Errorf("get: %w", &net.OpError{Op: "dial", Err: errors.New("refused")})
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx     context.Context
		err     error
		shunned uint64
	}{
		{t.Context(), nil, 0},
		{t.Context(), &net.OpError{Op: "read", Err: errors.New("reset")}, 0},
		{gone, refused, 0},
		{t.Context(), refused, 1},
	} {
		if got := conn.Check(c.ctx, c.err); !errors.Is(got, c.err) || redistest.Events(kit, "discovery.dial") != c.shunned {
			t.Errorf("Check(%v) = %v, with events %v", c.err, got, kit.Events())
		}
	}
}
