package storetest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// haversine uses the Earth's mean radius, which is 0.03% below Redis's.
func haversine(a, b geo.Point) float64 {
	hav := func(degrees float64) float64 { return (1 - math.Cos(degrees*math.Pi/180)) / 2 }
	h := hav(b.Lat-a.Lat) + math.Cos(a.Lat*math.Pi/180)*math.Cos(b.Lat*math.Pi/180)*hav(b.Lon-a.Lon)
	return 2 * 6_371_008.8 * math.Atan2(math.Sqrt(h), math.Sqrt(1-h))
}

func agrees(d geo.Distance, meters float64) bool { return math.Abs(d.Meters()-meters) < 1+meters/2000 }

func TestDistancesAgreeWithHaversine(t *testing.T) { everywhere(t, testDistances) }

func testDistances(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
	ctx, shop, office := t.Context(), must(NewRedisShop(kit)), must(NewRedisOffice(kit))
	random := rand.New(rand.NewPCG(6, 6))
	middles := []geo.Point{{Lat: 52.52, Lon: 13.4}, {Lat: -33.9, Lon: -70.6}, {Lat: -17, Lon: 179.95}, {}}
	places := map[string]geo.Point{}
	for i := range 200 {
		p := middles[i%len(middles)]
		p.Lat, p.Lon = p.Lat+random.Float64()-0.5, math.Remainder(p.Lon+random.Float64()-0.5, 360)
		places[strconv.Itoa(i)] = p
		check(t, shop.Place(ctx, strconv.Itoa(i), p))
	}
	for _, middle := range middles {
		const radius = 40 * geo.Kilometer
		hits := must(shop.Near(ctx, middle, radius, 0))
		for id, p := range places {
			i, want := slices.IndexFunc(hits, func(h geo.Hit[string]) bool { return h.Member == id }), haversine(middle, p)
			if (i >= 0) != (want < radius.Meters()) && !agrees(radius, want) {
				t.Errorf("%v is %.0f m from %v, and has index %d", p, want, middle, i)
			}
			if i >= 0 && (!agrees(hits[i].Distance, want) || haversine(hits[i].Point, p) > 0.5 || i > 0 && hits[i-1].Distance > hits[i].Distance) {
				t.Errorf("hit %d is %+v; want %v at %.1f m", i, hits[i], p, want)
			}
		}
		equal(t, all(shop.Near(ctx, middle, radius, 3)), hits[:3], nil)
	}
	for i := range 20 {
		if d, ok, err := office.Apart(ctx, "0", strconv.Itoa(i)); !ok || !agrees(d, haversine(places["0"], places[strconv.Itoa(i)])) {
			t.Errorf("0 and %d are %v apart: %v, %v", i, d, ok, err)
		}
	}
	equal(t, all(office.Unplace(ctx, "1")), true, nil)
	equal(t, all(office.Unplace(ctx, "1")), false, nil)
	equal(t, all(office.Apart(ctx, "0", "1")), geo.Distance(0), false, nil)
}

func TestCoordinatesAtAndPastTheEdge(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
		ctx, shop := t.Context(), must(NewRedisShop(kit))
		for _, p := range []geo.Point{{Lon: 180}, {Lon: -180}, {Lat: geo.MaxLat}, {Lat: -geo.MaxLat}} {
			check(t, shop.Place(ctx, "edge", p))
			if hits := must(shop.Near(ctx, p, geo.Kilometer, 1)); len(hits) != 1 || haversine(hits[0].Point, p) > 1 {
				t.Errorf("near %v: %v", p, hits)
			}
		}
		equal(t, all(len(must(shop.Near(ctx, geo.Point{Lat: 60}, geo.Distance(math.Inf(1)), 0)))), 1)
		fails(t, all(shop.Place(ctx, "a", geo.Point{Lat: 88})), geo.ErrRange, "latitude (Lat) 88")
		fails(t, all(shop.Place(ctx, "a", geo.Point{Lat: -122, Lon: 37})), geo.ErrRange, "swapped")
		fails(t, all(shop.Place(ctx, "a", geo.Point{Lon: math.NaN()})), geo.ErrRange, "longitude (Lon) NaN")
		fails(t, all(shop.Near(ctx, geo.Point{Lon: 181}, 1, 1)), geo.ErrRange, "longitude (Lon) 181")
		fails(t, all(shop.Near(ctx, geo.Point{}, -1, 1)), geo.ErrRange, "radius")
		fails(t, all(shop.Near(ctx, geo.Point{}, 1, -1)), geo.ErrRange, "limit")
	})
}

func TestConstantRadiusComesFromTheConfig(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
		ctx, shop := t.Context(), must(NewRedisShop(kit))
		office := must(NewRedisOffice(kit, func(c *RedisOfficeConfig) { c.Walkable.Radius *= 2 }))
		check(t, shop.Place(ctx, "7", geo.Point{Lat: 0.02}))
		check(t, shop.Place(ctx, "text", geo.Point{Lat: 0.03}))
		if hits := must(office.Walkable(ctx, &geo.Point{})); len(hits) != 1 || hits[0].Member != 7 {
			t.Errorf("hits: %v", hits)
		}
		fails(t, all(office.Walkable(ctx, &geo.Point{Lat: 0.03})), wire.ErrMismatch, "want int64")
		fails(t, all(office.Walkable(ctx, nil)), nil, "p is nil")
	})
}
