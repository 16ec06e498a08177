package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/rediskitgen/rediskit/runtime/discovery"
)

//go:generate go tool rediskitgen

// Greeter is a service with several instances.
//
//redis:discover service=greeter
type Greeter interface {
	// Who returns the name of the instance that took the call.
	Who(ctx context.Context) (string, error)
}

// serve starts an instance on a loopback port.
func serve(name string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, name)
	}))
}

// greeterClient talks to one instance.
type greeterClient struct {
	instance  discovery.Instance
	transport http.Transport
	closed    chan<- string
}

func (c *greeterClient) Who(ctx context.Context) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.instance.Addr, nil)
	if err != nil {
		return "", err
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	name, err := io.ReadAll(resp.Body)
	return string(name), err
}

// Close is called once the instance has left.
func (c *greeterClient) Close() {
	c.transport.CloseIdleConnections()
	c.closed <- c.instance.ID
}
