// Command gateway is an HTTP API with a limit for each address and each user, and
// a recommendations call that falls back to preset items.
//
// Without flags it makes some requests to itself, prints the answers and exits.
// With -listen it keeps serving:
//
//	go run ./examples/gateway -listen localhost:8080
//	curl -i -H 'Authorization: Bearer ann-token' localhost:8080/recommendations
//
// It uses the Redis at REDIS_URL, or else an embedded one.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func main() {
	listen := flag.String("listen", "", "serve on this `address` instead of making the tour")
	proxies := flag.String("proxies", "", "with -listen, the proxy `ranges` whose X-Forwarded-For counts")
	flag.Parse()

	var err error
	if *listen == "" {
		err = tour(os.Stdout, os.Getenv("REDIS_URL"))
	} else {
		err = serve(*listen, *proxies)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(address, proxies string) error {
	kit, closeKit, err := embedded.Open(os.Getenv("REDIS_URL"), "gateway")
	if err != nil {
		return err
	}
	defer func() { _ = closeKit() }()
	api, err := newAPI(context.Background(), kit, new(engine), proxies)
	if err != nil {
		return err
	}
	log.Print("serving on ", address)
	return (&http.Server{Addr: address, Handler: api, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe()
}
