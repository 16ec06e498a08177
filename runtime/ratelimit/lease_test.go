package ratelimit

import (
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

func TestLeaseSavesRoundTrips(t *testing.T) {
	kit, trips := counted(t, redistest.Real(t))
	for _, algorithm := range unpaced {
		l, before := mustNew(t, kit, "api", Config{Algorithm: algorithm, Rate: Rate{1000, ages}, Lease: 50}), trips.Load()
		for range 500 {
			expect(t, l.Take(t.Context(), "ann"), nil)
		}
		// Ten blocks, one load of the script, and room for a block that expires on a busy machine.
		if got := trips.Load() - before; got > 15 {
			t.Errorf("%v: 500 calls took %d round trips", algorithm, got)
		}
	}
}

func TestUnspentLeasesReachOtherInstances(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		admitted, fleets := map[Algorithm]int64{}, map[Algorithm][]*Limiter{}
		for _, algorithm := range unpaced {
			fleets[algorithm] = fleet(t, server.Kit, "api", Config{Algorithm: algorithm, Rate: Rate{100, ages}, Lease: 50})
			admitted[algorithm] = rush(t, fleets[algorithm][:1], 1, ann)
		}
		for algorithm, limiters := range fleets {
			redistest.Eventually(t, "the other instances get the rest", func() bool {
				admitted[algorithm] += rush(t, limiters[1:], 20, ann)
				return admitted[algorithm] >= 60
			})
			if admitted[algorithm] += rush(t, limiters, 50, ann); admitted[algorithm] > 100 {
				t.Errorf("%v: a limit of 100 admitted %d", algorithm, admitted[algorithm])
			}
		}
	})
}

func TestNoInstanceIsRefusedForAnothersLease(t *testing.T) {
	t.Parallel()
	limiters := fleet(t, redistest.Embedded(t).Kit, "api", Config{Rate: Rate{100, ages}, Lease: 50})
	for _, l := range limiters {
		redistest.Eventually(t, "each instance knows of four", func() bool { return l.budget.peers.instances() == 4 })
	}
	for _, l := range limiters {
		expect(t, l.Take(t.Context(), ""), nil)
	}
}

func TestCloseGivesLeasesBack(t *testing.T) {
	server := redistest.Embedded(t)
	kit, cfg := server.Kit(), Config{Rate: Rate{100, ages}, Lease: 50}
	expect(t, mustNew(t, kit, "api", cfg).Take(t.Context(), "ann"), nil)
	expect(t, kit.Close(t.Context()), nil)
	if got := remaining(t, mustNew(t, server.Kit(), "api", Config{Rate: cfg.Rate}), "ann"); got != 99 {
		t.Errorf("%d permits are left, want 99", got)
	}
}

func TestExpiredBlockIsNotSpentThoughItsTimerIsLate(t *testing.T) {
	c := caller{blocks: []*block{{left: 10, expires: hub.Uptime() - time.Microsecond}}}
	if c.spend(1, new(ticket)) {
		t.Error("a permit was spent after its lease ended")
	}
}

func TestLeasedPermitGoesBackToItsBlock(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	l := mustNew(t, kit, "api", Config{Rate: Rate{10, ages}, Lease: 10})
	expect(t, l.Take(t.Context(), ""), nil)
	if first, second := remaining(t, l, ""), remaining(t, l, ""); first != 9 || second != 9 {
		t.Errorf("%d permits are left, and then %d; want 9", first, second)
	}
}
