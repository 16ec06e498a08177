// Prometheus serves a Kit's metrics and its debug page while it makes up some
// traffic. It runs on an embedded Redis, or on the one at REDIS_URL.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/rediskitgen/rediskit/contrib/otel"
	"github.com/rediskitgen/rediskit/runtime/debugpage"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:2112", "where to listen")
	flag.Parse()
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Metrics:    http://%[1]s/metrics\nDebug page: http://%[1]s/debug/rediskit\n", listener.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, listener, os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, listener net.Listener, url string) (err error) {
	kit, closeAll, err := embedded.Open(url, "shop")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()
	catalog, err := NewRedisCatalog(kit, database{})
	if err != nil {
		return err
	}
	admin, err := adminPages(kit)
	if err != nil {
		return err
	}

	server := &http.Server{Handler: admin, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	for visits := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-visits:
			browse(ctx, catalog, fmt.Sprint("customer-", rand.N(5)))
		case err := <-failed:
			return err
		case <-ctx.Done():
			return server.Close()
		}
	}
}

func adminPages(kit *rediskit.Kit) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	if _, err := otel.Instrument(kit, otel.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(reader)))); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("/debug/rediskit", debugpage.New(kit))
	return mux, nil
}
