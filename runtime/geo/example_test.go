package geo_test

import (
	"context"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func Example() {
	ctx := context.Background()
	kit, closeAll, _ := embedded.Open("", "shop")
	defer closeAll() //nolint:errcheck // the program is ending

	index, _ := geo.New(kit, "merchants", geo.Config{})
	merchants := wire.Key("merchants")
	fmt.Println(index.Add(ctx, merchants, wire.Int(7), geo.Point{Lat: 52.5163, Lon: 13.3777}))

	query := geo.Query{At: geo.Point{Lat: 52.52, Lon: 13.405}, Radius: 3 * geo.Kilometer}
	hits, _ := geo.Near(ctx, index, merchants, query, wire.AsInt[int])
	fmt.Println(hits[0].Member, hits[0].Distance)
	// Output:
	// <nil>
	// 7 1.89 km
}
