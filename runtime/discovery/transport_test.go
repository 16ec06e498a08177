package discovery_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// backend answers with its name and the request.
type backend struct {
	*httptest.Server
	open atomic.Int64 // connections
}

func newBackend(t *testing.T, name string) *backend {
	b := new(backend)
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/here", http.StatusFound)
			return
		}
		fmt.Fprintf(w, "%s %s %s", name, r.URL, body)
	}))
	b.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		b.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	b.Start()
	t.Cleanup(b.Close)
	return b
}

func httpClient(kit *rediskit.Kit, cfg discovery.TransportConfig) *http.Client {
	if cfg.Base == nil {
		cfg.Base = new(http.Transport)
	}
	return &http.Client{Transport: must(discovery.NewTransport(kit, "users", cfg))}
}

func post(client *http.Client, url string) (string, error) {
	resp, err := client.Post(url, "text/plain", strings.NewReader("body"))
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func TestTransportSpreadsRequestsAndClosesConnections(t *testing.T) {
	t.Parallel()
	kit, a, b := redistest.Embedded(t).Kit(), newBackend(t, "a"), newBackend(t, "b")
	leaving := register(kit, a.URL)
	register(kit, b.Listener.Addr().String())
	client, got := httpClient(kit, discovery.TransportConfig{}), map[string]int{}
	for range 6 {
		got[must(post(client, "http://users/a%2Fb?q=1"))]++
	}
	if got["a /a%2Fb?q=1 body"] != 3 || got["b /a%2Fb?q=1 body"] != 3 {
		t.Errorf("got %v", got)
	}
	check(t, leaving.Close(t.Context()))
	redistest.Eventually(t, "a has no connection left", func() bool { return a.open.Load() == 0 })
	if got := must(post(client, "http://users/moved")); got != "b /here " {
		t.Errorf("a redirect gave %q", got)
	}
	if got := must(post(client, a.URL+"/direct")); got != "a /direct body" {
		t.Errorf("another host gave %q", got)
	}
}

func TestTransportHashesAndFailsOver(t *testing.T) {
	t.Parallel()
	kit, backends := redistest.Embedded(t).Kit(), map[byte]*backend{}
	for _, name := range []byte("abc") {
		backends[name] = newBackend(t, string(name))
		register(kit, backends[name].URL)
	}
	client := httpClient(kit, discovery.TransportConfig{
		Base: &http.Transport{DisableKeepAlives: true},
		Key:  func(r *http.Request) string { return r.URL.Path },
	})
	first := must(post(client, "http://users/ann"))
	for range 5 {
		if got := must(post(client, "http://users/ann")); got != first {
			t.Fatalf("got %q after %q", got, first)
		}
	}
	backends[first[0]].Close() // it dies, and is still listed
	if got := must(post(client, "http://users/ann")); got == first || got[1:] != " /ann body" {
		t.Errorf("got %q", got)
	}
}

func TestTransportErrors(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	client := httpClient(kit, discovery.TransportConfig{})
	if _, err := post(client, "http://users/"); !errors.Is(err, discovery.ErrNoInstances) {
		t.Errorf("with no instance: %v", err)
	}
	register(kit, newBackend(t, "a").URL)
	if got, err := post(client, "https://users/"); err == nil {
		t.Errorf("an https request was sent in the clear and gave %q", got)
	}
	if _, err := discovery.NewTransport(kit, "my users", discovery.TransportConfig{}); err == nil {
		t.Error("a name with a space was accepted as a host")
	}
}
