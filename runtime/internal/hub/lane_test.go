package hub_test

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// gate holds each MGET of the key "stuck" until it is opened, or the Kit gives up on it.
type gate struct {
	held, open chan struct{}
	givenUp    atomic.Bool
}

func newGate(t *testing.T, client redis.UniversalClient) *gate {
	g := &gate{held: make(chan struct{}, 2), open: make(chan struct{}, 2)}
	client.AddHook(g)
	t.Cleanup(func() { close(g.open) })
	return g
}

func (*gate) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*gate) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (g *gate) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if key, ok := cmd.Args()[len(cmd.Args())-1].(*string); ok && *key == "stuck" {
			g.held <- struct{}{}
			select {
			case <-g.open:
			case <-ctx.Done():
				g.givenUp.Store(true)
			}
		}
		return next(ctx, cmd)
	}
}

// crowd has a request of each batcher wait while two trips are in flight, and then lets all go.
func (g *gate) crowd(t *testing.T, batchers []*hub.Batcher[string, string]) {
	var pending []hub.Pending[string, string]
	for range 2 {
		pending = append(pending, batchers[0].Start("stuck"))
		redistest.Receive(t, g.held)
	}
	for _, b := range batchers {
		pending = append(pending, b.Start("k"))
	}
	g.open <- struct{}{}
	g.open <- struct{}{}
	for _, p := range pending {
		if _, err := p.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func getters(h *hub.Hub, n int) (all []*hub.Batcher[string, string]) {
	for range n {
		all = append(all, getter(h))
	}
	return all
}

func TestBatchersShareARoundTrip(t *testing.T) {
	t.Parallel()
	client := redistest.Real(t).Client()
	trips, g := redistest.CountTrips(client), newGate(t, client)
	g.crowd(t, getters((*hub.Hub)(redistest.Kit(t, client)), 20))
	if n := trips.Load(); n != 3 {
		t.Errorf("20 batchers took %d round trips after the first two; want one", n-2)
	}
}

func TestALoneCallIsNotHeldBehindAStuckTrip(t *testing.T) {
	t.Parallel()
	client := redistest.Real(t).Client()
	g, all := newGate(t, client), getters((*hub.Hub)(redistest.Kit(t, client)), 20)
	g.crowd(t, all) // so that one caller is too few for a second trip
	all[0].Start("stuck")
	redistest.Receive(t, g.held)
	if _, err := all[1].Do(t.Context(), "k"); err != nil || g.givenUp.Load() {
		t.Errorf("the call waited for the stuck trip to time out: %v", err)
	}
}

func TestARepeatableCommandIsRetriedBesideOneThatIsNot(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	proxy := server.Proxy()
	h := (*hub.Hub)(redistest.Kit(t, redistest.Dial(t, proxy.Addr)))
	proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("incr")) })
	results := h.DoAll(t.Context(), []hub.Command{
		{Key: "n", Args: []any{"incr", "n"}},
		{Key: "n", Args: []any{"echo", "hello"}, Repeatable: true},
	})
	if !errors.Is(results[0].Err, hub.ErrUnavailable) || results[1].Value.Value != "hello" {
		t.Errorf("got %+v", results)
	}
	if n, _ := server.Client().Get(t.Context(), "n").Int(); n != 1 {
		t.Errorf("INCR ran %d times", n)
	}
}

func TestALaneServesOnAfterPanicsAndTimeouts(t *testing.T) {
	t.Parallel()
	client := redistest.Embedded(t).Client()
	g := newGate(t, client)
	h := (*hub.Hub)(redistest.Kit(t, client, rediskit.WithTimeout(time.Second)))
	get, broken := getter(h), getting()
	broken.Read = func(hub.Reply, []string, []string) error { panic("boom") }
	for range 12 { // more than may be in flight
		if _, err := hub.NewBatcher(h, broken).Do(t.Context(), "k"); err == nil {
			t.Error("a panic gave no error")
		}
	}
	var pending []hub.Pending[string, string]
	for range 2 {
		pending = append(pending, get.Start("stuck"))
		redistest.Receive(t, g.held)
	}
	for _, p := range pending {
		if _, err := p.Wait(t.Context()); !errors.Is(err, hub.ErrUnavailable) {
			t.Errorf("a stuck trip gave %v", err)
		}
	}
	redistest.Eventually(t, "a call is served", func() bool {
		_, err := get.Do(t.Context(), "k")
		return err == nil
	})
}
