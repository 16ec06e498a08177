// Command system runs a small shop as separate processes on one Redis and one
// SQLite database: a gateway, an order service and two instances of a catalog.
// It acts as a customer, kills the catalog's instances, and shows the recovery.
//
// All that the shop asks of Redis is in shop.go. Redis is embedded unless
// REDIS_URL is set; each run has a namespace of its own. The instances' events
// go to standard error.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func main() {
	var err error
	if id := os.Getenv(instanceVar); id != "" {
		err = serve(context.Background(), id)
	} else {
		err = run(os.Getenv(redisVar))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(redisURL string) (err error) {
	if redisURL == "" {
		server, err := embedded.Start()
		if err != nil {
			return err
		}
		defer server.Close()
		redisURL = "redis://" + server.Addr()
	}
	dir, err := os.MkdirTemp("", "system")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	database := filepath.Join(dir, "shop.db")
	if err := createDatabase(database); err != nil {
		return err
	}

	f := newFleet(redisVar+"="+redisURL, databaseVar+"="+database, namespaceVar+"=system-"+rand.Text()[:6])
	defer func() { err = errors.Join(err, f.stop()) }()
	for _, id := range []string{"gateway", "orders", "catalog-1", "catalog-2"} {
		if err := f.start(id); err != nil {
			return err
		}
	}
	return tour(f)
}
