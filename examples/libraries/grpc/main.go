// Command grpc caches the calls of a gRPC client, here that of the standard
// health service.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

//go:generate go tool rediskitgen

// Health embeds the client that protoc generated, and declares again the
// methods to annotate. A request is keyed by its fields.
type Health interface {
	healthpb.HealthClient

	//redis:cache ttl=1m local=10s notfound=isNotFound
	Check(ctx context.Context, in *healthpb.HealthCheckRequest, opts ...grpc.CallOption) (*healthpb.HealthCheckResponse, error)
}

func isNotFound(err error) bool { return status.Code(err) == codes.NotFound }

func main() {
	if err := run(context.Background(), os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, options ...rediskit.Option) (err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(printCall))
	healthpb.RegisterHealthServer(server, health.NewServer())
	go server.Serve(listener) //nolint:errcheck // the calls below would fail
	defer server.Stop()

	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	kit, stop, err := embedded.Open(url, "status", options...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	client, err := NewRedisHealth(kit, healthpb.NewHealthClient(conn))
	if err != nil {
		return err
	}

	check := func(service string, opts ...grpc.CallOption) {
		response, err := client.Check(ctx, &healthpb.HealthCheckRequest{Service: service}, opts...)
		fmt.Println(response.GetStatus(), status.Code(err))
	}
	check("")
	check("")
	check("", grpc.WaitForReady(true)) // options cannot be keyed, so this bypasses the cache
	check("unheard-of")
	check("unheard-of")
	return nil
}

func printCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	fmt.Println("  server:", info.FullMethod)
	return handler(ctx, request)
}
