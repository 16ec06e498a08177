package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// The environment of an instance.
const (
	instanceVar  = "SYSTEM_INSTANCE" // a service and a number, such as catalog-1
	namespaceVar = "SYSTEM_NAMESPACE"
	databaseVar  = "SYSTEM_DATABASE"
	redisVar     = "REDIS_URL"
)

const (
	// lease is short, so that the tour need not wait long for a killed instance to leave.
	lease = 2 * time.Second
	// patience allows for five processes on one busy machine.
	patience = 10 * time.Second
)

// serve is the life of one process. It prints its address and serves until its
// standard input closes, so that it never outlives the tour.
func serve(ctx context.Context, id string) (err error) {
	kit, closeKit, err := embedded.Open(os.Getenv(redisVar), os.Getenv(namespaceVar),
		rediskit.WithTimeout(patience), rediskit.WithLogger(slog.With("instance", id)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeKit()) }()
	service, _, _ := strings.Cut(id, "-")
	handler, err := newHandler(kit, service, id)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	instance := discovery.Instance{Service: service, ID: id, Addr: listener.Addr().String()}
	registration, err := discovery.Register(ctx, kit, instance, discovery.WithLease(lease))
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: patience}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	fmt.Println(instance.Addr)

	_, err = io.Copy(io.Discard, os.Stdin)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return errors.Join(err, registration.Close(ctx), server.Close())
}

func newHandler(kit *rediskit.Kit, service, id string) (http.Handler, error) {
	if service == "gateway" {
		return newGateway(kit)
	}
	db, err := openDatabase(os.Getenv(databaseVar))
	if err != nil {
		return nil, err
	}
	if service == "catalog" {
		return newCatalog(kit, db, id)
	}
	return newOrders(kit, db)
}
