// Command nearby finds the merchants within walking distance.
// It uses the Redis at REDIS_URL, or an embedded one.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/geo"
)

//go:generate go tool rediskitgen

// Merchants knows where each merchant is.
//
//redis:store
type Merchants interface {
	//redis:geo add key=merchants member=id at=p
	Place(ctx context.Context, id string, p geo.Point) error

	//redis:geo near key=merchants at=p radius=r limit=10
	Near(ctx context.Context, p geo.Point, r geo.Distance) ([]geo.Hit[string], error)
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), "nearby")
	if err != nil {
		return err
	}
	defer closeAll() //nolint:errcheck // the program is ending
	merchants, err := NewRedisMerchants(kit)
	if err != nil {
		return err
	}

	for id, p := range map[string]geo.Point{
		"bakery":   {Lat: 52.5219, Lon: 13.4132},
		"bookshop": {Lat: 52.5163, Lon: 13.3777},
		"florist":  {Lat: 52.3906, Lon: 13.0645},
	} {
		if err := merchants.Place(ctx, id, p); err != nil {
			return err
		}
	}
	hits, err := merchants.Near(ctx, geo.Point{Lat: 52.52, Lon: 13.405}, 3*geo.Kilometer)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		fmt.Printf("%s: %.1f km\n", hit.Member, hit.Distance.Kilometers())
	}
	return nil
}
