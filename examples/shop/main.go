// Shop shows a cache, a rate limit and a circuit breaker. It runs on an embedded
// Redis, or on the one at REDIS_URL.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func main() {
	if err := run(context.Background(), os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) (err error) {
	// A namespace for each run, since a real Redis remembers the last one.
	kit, closeAll, err := embedded.Open(url, "shop-"+rand.Text()[:6])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()

	catalog, err := NewRedisCatalog(kit, &database{products: map[int64]Product{1: {1, "kettle", 2500}}})
	if err != nil {
		return err
	}
	return errors.Join(showCache(ctx, catalog), showLimit(ctx, catalog), showBreaker(ctx, kit))
}

func showCache(ctx context.Context, catalog Catalog) error {
	ctx, trace := rediskit.Trace(ctx)
	get := func() error {
		product, err := catalog.Get(ctx, 1)
		if err != nil {
			return err
		}
		outcome := "miss"
		if trace.Source() == rediskit.SourceRedis {
			outcome = "hit"
		}
		fmt.Printf("Get: %s, %s at %d cents\n", outcome, product.Name, product.Cents)
		return nil
	}
	if err := errors.Join(get(), get(), catalog.SetPrice(ctx, 1, 1900)); err != nil {
		return err
	}
	fmt.Println("SetPrice: evicted Get(1)")
	return get()
}

func showLimit(ctx context.Context, catalog Catalog) error {
	for range 3 {
		switch err := catalog.Review(ctx, "customer-7", "It boils."); {
		case err == nil:
			fmt.Println("Review: accepted")
		case errors.Is(err, ratelimit.ErrLimited):
			fmt.Println("Review: refused, over 2 a minute")
		default:
			return err
		}
	}
	return nil
}

func showBreaker(ctx context.Context, kit *rediskit.Kit) error {
	backend := &bank{broken: true}
	payments, err := NewRedisPayments(kit, backend)
	if err != nil {
		return err
	}
	for range 3 {
		fmt.Println("Charge:", payments.Charge(ctx, 1900))
	}
	if err = payments.Charge(ctx, 1900); !errors.Is(err, breaker.ErrOpen) {
		return fmt.Errorf("the breaker stayed closed: %w", err)
	}
	fmt.Println("Charge: refused, the breaker is open")

	backend.broken = false
	for errors.Is(err, breaker.ErrOpen) {
		time.Sleep(50 * time.Millisecond)
		err = payments.Charge(ctx, 1900)
	}
	if err == nil {
		fmt.Println("Charge: paid, the breaker has closed")
	}
	return err
}
