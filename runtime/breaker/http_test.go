package breaker_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
)

// echoStatus answers /503 with 503.
var echoStatus = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	status, _ := strconv.Atoi(r.URL.Path[1:])
	w.WriteHeader(status)
})

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

type reply struct {
	status           int
	retryAfter, body string
}

func get(client *http.Client, url string) (reply, error) {
	resp, err := client.Get(url)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header.Get("Retry-After"), string(body)}, err
}

func TestMiddlewareAnswers503WithRetryAfter(t *testing.T) {
	t.Parallel()
	b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Failures: 2, Open: forever})
	server := serve(t, b.Middleware(func(r *http.Request) string { return r.URL.RawQuery })(echoStatus))
	for _, step := range []struct {
		path string
		want int
	}{{"/500?a", 500}, {"/404?a", 404}, {"/500?a", 500}, {"/429?a", 429}, {"/502?a", 502}, {"/200?a", 503}, {"/200?b", 200}} {
		got, err := get(server.Client(), server.URL+step.path)
		if err != nil || got.status != step.want {
			t.Fatalf("%s: got %+v, %v", step.path, got, err)
		}
		if seconds, _ := strconv.Atoi(got.retryAfter); (seconds > 3500 && seconds <= 3600) != (step.want == 503) {
			t.Errorf("%s: Retry-After is %q", step.path, got.retryAfter)
		}
	}
}

func TestWhatAHandlerCountsAs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		want   string
		handle func(w http.ResponseWriter, r *http.Request, leave func())
	}{
		"silent": {"success", func(http.ResponseWriter, *http.Request, func()) {}},
		"panics": {"failure", func(http.ResponseWriter, *http.Request, func()) { panic("boom") }},
		"hints first": {"failure", func(w http.ResponseWriter, _ *http.Request, _ func()) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusInternalServerError)
		}},
		"has answered already": {"success", func(w http.ResponseWriter, _ *http.Request, _ func()) {
			_, _ = io.WriteString(w, "ok")
			w.WriteHeader(http.StatusInternalServerError)
		}},
		"aborts as its client leaves": {"nothing", func(_ http.ResponseWriter, _ *http.Request, leave func()) {
			leave()
			panic(http.ErrAbortHandler)
		}},
	} {
		got := countsAs(t, breaker.Config{}, func(b *breaker.Breaker) {
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			defer func() { _ = recover() }()
			handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.handle(w, r, leave) })
			b.Middleware(nil)(handler).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		})
		if got != c.want {
			t.Errorf("a handler that %s counts as %s, want %s", name, got, c.want)
		}
	}
}

func TestMiddlewareKeepsTheWritersAbilities(t *testing.T) {
	t.Parallel()
	b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Timeout: forever})
	server := serve(t, b.Middleware(nil)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, flushes := w.(http.Flusher)
		_, limited := r.Context().Deadline()
		if err := http.NewResponseController(w).SetWriteDeadline(time.Now().Add(forever)); err != nil || !flushes || !limited {
			t.Errorf("write deadline: %v; flushes: %t; has the timeout: %t", err, flushes, limited)
		}
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nraw")
	})))
	if got, err := get(server.Client(), server.URL); err != nil || got.body != "raw" {
		t.Errorf("got %+v, %v", got, err)
	}
}

type closeRecorder struct {
	io.Reader
	closed bool
}

func (c *closeRecorder) Close() error {
	c.closed = true
	return nil
}

func TestRoundTripperOpensForOneHost(t *testing.T) {
	t.Parallel()
	b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Failures: 2, Open: forever})
	sick := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/cut" {
			panic(http.ErrAbortHandler)
		}
		echoStatus(w, r)
	}))
	well, client := serve(t, echoStatus), &http.Client{Transport: b.RoundTripper(sick.Client().Transport)}
	if got, err := get(client, sick.URL+"/500"); err != nil || got.status != 500 {
		t.Fatalf("got %+v, %v", got, err)
	}
	if _, err := get(client, sick.URL+"/cut"); err == nil || errors.Is(err, breaker.ErrOpen) {
		t.Fatalf("got %v", err)
	}

	body := &closeRecorder{Reader: strings.NewReader("x")}
	_, err := client.Transport.RoundTrip(httptest.NewRequest(http.MethodPost, sick.URL+"/200", body)) //nolint:bodyclose // there is no response
	if !errors.Is(err, breaker.ErrOpen) || !body.closed {
		t.Errorf("got %v; body closed: %t", err, body.closed)
	}
	if got, err := get(client, well.URL+"/200"); err != nil || got.status != 200 {
		t.Errorf("another host: got %+v, %v", got, err)
	}
}

func TestRoundTripperTimeout(t *testing.T) {
	t.Parallel()
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			<-r.Context().Done()
			return
		}
		w.(http.Flusher).Flush()
		time.Sleep(moment)
		_, _ = io.WriteString(w, "late")
	}))
	client := func(timeout time.Duration) *http.Client {
		b := newBreaker(t, redistest.Embedded(t).Kit(), breaker.Config{Failures: 1, Open: forever, Timeout: timeout})
		return &http.Client{Transport: b.RoundTripper(server.Client().Transport)}
	}
	if got, err := get(client(forever), server.URL); err != nil || got.body != "late" {
		t.Errorf("a body that follows the headers: got %+v, %v", got, err)
	}
	hasty := client(moment)
	for _, want := range []error{context.DeadlineExceeded, breaker.ErrOpen} {
		if _, err := get(hasty, server.URL+"/hang"); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
