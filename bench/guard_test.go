package main

import (
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// The speed of the main rows rests on these counts, which unlike times are the same on every machine.
func TestCallsKeepTheirAllocationsAndRoundTrips(t *testing.T) {
	client := redistest.Real(t).Client()
	elsewhere := redistest.Real(t).Client() // or the local tier would hear of every write
	trips, localTrips, kit, src := redistest.CountTrips(client), redistest.CountTrips(elsewhere), redistest.Kit(t, client), newSource()
	users, local := must(NewRedisUsers(kit, src)), must(NewRedisLocalUsers(redistest.Kit(t, elsewhere), src))
	limited, dependency := must(NewRedisLimited(kit, unlimited{})), must(NewRedisDependency(kit, healthy{}))
	stacked, queued := must(NewRedisStacked(kit, src)), must(NewRedisBehind(redistest.Kit(t, client), noSink{}))
	t.Cleanup(func() { client.FlushAll(ctx) }) // or Close would flush the queue
	ids, user, cold := []int64{1, 2, 3, 4, 5, 6, 7, 8}, small(9), int64(1000)

	for _, c := range []struct {
		work          string
		trips, allocs float64
		call          func()
	}{
		{"Redis hit", 1, 16, func() { must(users.Small(ctx, 1)) }},
		{"large Redis hit", 1, 32, func() { must(users.Large(ctx, 1)) }},
		{"tagged hit", 1, 24, func() { must(users.Tagged(ctx, 1)) }},
		{"batch of 8 hits", 1, 56, func() { must(users.Many(ctx, ids)) }},
		{"local hit", 0, 2, func() { must(local.Small(ctx, 1)) }},
		{"miss", 2, 50, func() { cold++; must(users.Small(ctx, cold)) }},
		{"evicting write", 2, 56, func() { check(users.Touch(ctx, 9)) }},
		{"write-through", 2, 76, func() { check(users.Save(ctx, user)) }},
		{"write-behind", 3, 98, func() { check(queued.Save(ctx, user)) }},
		{"limiter", 1, 14, func() { check(limited.Sliding(ctx, "a")) }},
		{"limiter with a lease", 0.1, 2, func() { check(limited.Leased(ctx, "a")) }},
		{"closed breaker", 0, 0, func() { must(dependency.Ratio(ctx, "")) }},
		{"limiter, cache and breaker", 2, 30, func() { must(stacked.Small(ctx, 1)) }},
	} {
		// Background work and a cold start only ever add, so the least of several tries counts.
		const runs = 100
		gotTrips, gotAllocs := 1e9, 1e9
		for range 10 {
			trips.Store(0)
			localTrips.Store(0)
			gotAllocs = min(gotAllocs, testing.AllocsPerRun(runs-1, c.call))
			gotTrips = min(gotTrips, float64(trips.Load()+localTrips.Load())/runs)
		}
		if gotTrips > c.trips || gotAllocs > c.allocs {
			t.Errorf("%s: %v round trips and %v allocations; want at most %v and %v", c.work, gotTrips, gotAllocs, c.trips, c.allocs)
		}
	}
}
