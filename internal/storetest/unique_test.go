package storetest

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const day = 24 * time.Hour

func TestAVisitorOfTwoDaysCountsOnce(t *testing.T) { everywhere(t, testVisitors) }

func testVisitors(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
	ctx, shop, office := t.Context(), must(NewRedisShop(kit)), must(NewRedisOffice(kit))
	now := time.Now()
	past, later := now.Add(-2*day), now.Add(time.Hour)
	check(t, office.Import(ctx, "home", past, "ann", "bob"))
	check(t, office.Import(ctx, "home", now.Add(-100*day), "expired"))
	check(t, office.Import(ctx, "home", now))
	check(t, shop.Visit(ctx, "home", "ann"))
	check(t, shop.Visit(ctx, "home", "cy"))
	check(t, shop.Visit(ctx, "{*}", "ann"))
	check(t, shop.Visit(ctx, "{*}", "di"))

	equal(t, all(shop.Visitors(ctx, "home", past, past)), int64(2), nil)
	equal(t, all(shop.Visitors(ctx, "home", now, later)), int64(2), nil)
	equal(t, all(shop.Visitors(ctx, "home", now.Add(-365*day), later)), int64(3), nil)
	equal(t, all(shop.Visitors(ctx, "other", past, later)), int64(0), nil)
	for id := range 3 {
		equal(t, all(office.Campaign(ctx, id, "home", "{*}", past)), int64(4), nil)
		equal(t, all(office.Reach(ctx, id)), 4, nil)
	}

	fails(t, all(shop.Visitors(ctx, "home", now, past)), nil, "before it starts")
	fails(t, all(shop.Visitors(ctx, "home", time.Time{}, now)), nil, "more than 4000 days")
	fails(t, all(office.Import(ctx, "home", time.Time{}, "ann")), nil, "is zero")

	ends := past.UTC().Truncate(day).Add(day + 90*day)
	if left := client.PTTL(ctx, "test:{uv:home}:"+past.UTC().Format(time.DateOnly)).Val(); (left - time.Until(ends)).Abs() > time.Minute {
		t.Errorf("the counter stays for %v; want %v", left, time.Until(ends))
	}
	equal(t, all(len(redistest.KeysWithoutExpiry(t, client))), 0)
}

func TestAMillionVisitorsAreWithinTwoPercent(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		kit, ctx, now := s.Kit(), t.Context(), time.Now()
		shop, office := must(NewRedisShop(kit)), must(NewRedisOffice(kit))
		users := make([]string, 1_000_000)
		for i := range users {
			users[i] = "user" + strconv.Itoa(i)
		}
		check(t, office.Import(ctx, "home", now.Add(-day), users[:550_000]...))
		check(t, office.Import(ctx, "home", now, users[450_000:]...))
		for from, want := range map[time.Time]float64{now: 550_000, now.Add(-6 * day): 1_000_000} {
			if got := must(shop.Visitors(ctx, "home", from, now)); math.Abs(float64(got)/want-1) > 0.02 {
				t.Errorf("counted %d of %.0f", got, want)
			}
		}
	})
}
