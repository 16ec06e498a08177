package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// tour starts the gateway on a loopback port and shows each protection at work.
func tour(out io.Writer, redisURL string) error {
	// A namespace of its own keeps an earlier run's counters out of this one.
	kit, closeKit, err := embedded.Open(redisURL, "gateway-"+rand.Text()[:8], rediskit.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	defer func() { _ = closeKit() }()
	source := new(engine)
	api, err := newAPI(context.Background(), kit, source, "")
	if err != nil {
		return err
	}
	server := httptest.NewServer(api)
	defer server.Close()
	v := &visitor{out: out, url: server.URL + "/recommendations"}

	fmt.Fprintln(out, "Each user has 5 calls a minute:")
	v.get("ann", 6)

	fmt.Fprintln(out, "The engine fails. Preset items serve, and the breaker opens after 3 failures:")
	source.down.Store(true)
	before := source.calls.Load()
	v.get("bob", 5)
	fmt.Fprintf(out, "  the engine got %d of these calls\n", source.calls.Load()-before)

	fmt.Fprintln(out, "Each address has 12 requests a minute, with a token or without:")
	v.get("eve", 2)
	return v.err
}

// visitor prints the answers to its requests, until one fails.
type visitor struct {
	out io.Writer
	url string
	err error
}

func (v *visitor) get(user string, times int) {
	for i := 0; i < times && v.err == nil; i++ {
		v.err = v.show(user)
	}
}

func (v *visitor) show(user string) error {
	request, err := http.NewRequest(http.MethodGet, v.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+user+"-token")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	header := response.Header
	if retry := header.Get("Retry-After"); retry != "" {
		body = fmt.Appendf(nil, "retry after %s s", retry)
	}
	fmt.Fprintf(v.out, "  %s: %d, %s of %s left, %s\n",
		user, response.StatusCode, header.Get("RateLimit-Remaining"), header.Get("RateLimit-Limit"), bytes.TrimSpace(body))
	return err
}
