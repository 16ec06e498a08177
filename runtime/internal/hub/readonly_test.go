package hub_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// heldProbes keeps a client's health probes back until it is closed.
type heldProbes chan struct{}

func (heldProbes) DialHook(next redis.DialHook) redis.DialHook { return next }

func (heldProbes) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (held heldProbes) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if strings.Contains(fmt.Sprint(cmd.Args()), "~probe") {
			select {
			case <-held:
			case <-ctx.Done():
			}
		}
		return next(ctx, cmd)
	}
}

func TestOneRefusedWriteWarnsEveryInstanceWithoutAProbe(t *testing.T) {
	t.Parallel()
	ctx, server, held := t.Context(), redistest.Real(t), make(heldProbes)
	instance := func() *hub.Hub {
		client := server.Client()
		client.AddHook(held)
		return (*hub.Hub)(redistest.Kit(t, client, rediskit.WithTimeout(time.Hour)))
	}
	writer, reader := instance(), instance()
	master := server.Proxy()
	master.Refuse(true)
	host, port, _ := net.SplitHostPort(master.Addr)
	if err := errors.Join(bus.Watch(reader).Wait(ctx), server.Client().Do(ctx, "replicaof", host, port).Err()); err != nil {
		t.Fatal(err)
	}

	if _, err := writer.Do(ctx, increment.Command([]string{"k"})); !errors.Is(err, hub.ErrUnavailable) || writer.Node("k").Settled() {
		t.Errorf("the writer still trusts the server after %v", err)
	}
	redistest.Eventually(t, "the reader has heard", func() bool { return !reader.Node("k").Settled() && reader.Outages() > 0 })

	close(held)
	for _, h := range []*hub.Hub{writer, reader} {
		if node := h.State(ctx).Nodes[0]; !node.Up || !node.ReadOnly {
			t.Errorf("the state is %+v", node)
		}
		redistest.Eventually(t, "it is reported", func() bool { return redistest.Events((*rediskit.Kit)(h), "redis.readonly") > 0 })
	}
	if err := server.Client().Do(ctx, "replicaof", "no", "one").Err(); err != nil {
		t.Fatal(err)
	}
	redistest.Eventually(t, "both trust it again", func() bool { return writer.Node("k").Settled() && reader.Node("k").Settled() })
}
