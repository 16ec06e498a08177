package hub_test

import (
	"slices"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

func TestABacklogOfBulkWorkHoldsUpNoOtherCall(t *testing.T) {
	t.Parallel()
	type batcher = hub.Batcher[string, string]
	alone := func(b *batcher) { b.Start("stuck") }
	together := func(n int) func(*batcher) {
		return func(b *batcher) { b.StartAll(slices.Repeat([]string{"stuck"}, n)) }
	}
	for name, work := range map[string]struct {
		size  int
		bulk  bool
		start func(*batcher)
	}{
		"a large request":      {size: hub.BulkBytes, start: alone},
		"requests that add up": {size: hub.BulkBytes / 4, start: together(4)},
		"many requests":        {start: together(1000)},
		"a large reply":        {bulk: true, start: alone},
		"large replies":        {bulk: true, start: together(2)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := redistest.Embedded(t).Client()
			g, h, merge := newGate(t, client), (*hub.Hub)(redistest.Kit(t, client)), getting()
			merge.Max, merge.Bulk, merge.Size = 1000, work.bulk, func(*string) int { return work.size }
			b := hub.NewBatcher(h, merge)
			for range 2 {
				work.start(b)
				redistest.Receive(t, g.held)
			}
			if _, err := getter(h).Do(t.Context(), "k"); err != nil || g.givenUp.Load() {
				t.Errorf("the call waited for bulk work to time out: %v", err)
			}
		})
	}
}

func TestARequestThatAMovingSlotRefusedIsSentAgain(t *testing.T) {
	t.Parallel()
	cluster := redistest.Cluster(t)
	cluster.Client().Set(t.Context(), "k", "v", 0)
	cluster.BeginMove("k")
	merge, others := getting(), []string{"{k}missing"} // as if another caller's had been merged with the first
	merge.OneKey, merge.Build = true, func(keys []string) hub.Command {
		keys, others = slices.Concat(keys, others), nil
		return getting().Build(keys)
	}
	if got, err := hub.NewBatcher((*hub.Hub)(cluster.Kit()), merge).Do(t.Context(), "k"); got != "v" {
		t.Errorf("got %q, %v", got, err)
	}
}
