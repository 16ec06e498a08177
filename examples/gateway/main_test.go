package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

const wantTour = `Each user has 5 calls a minute:
  ann: 200, 11 of 12 left, {"items":[{"name":"a teapot for ann"}],"source":"inner"}
  ann: 200, 10 of 12 left, {"items":[{"name":"a teapot for ann"}],"source":"inner"}
  ann: 200, 9 of 12 left, {"items":[{"name":"a teapot for ann"}],"source":"inner"}
  ann: 200, 8 of 12 left, {"items":[{"name":"a teapot for ann"}],"source":"inner"}
  ann: 200, 7 of 12 left, {"items":[{"name":"a teapot for ann"}],"source":"inner"}
  ann: 429, 0 of 5 left, retry after a minute
The engine fails. Preset items serve, and the breaker opens after 3 failures:
  bob: 200, 5 of 12 left, {"items":[{"name":"our best-selling mug"}],"source":"preset"}
  bob: 200, 4 of 12 left, {"items":[{"name":"our best-selling mug"}],"source":"preset"}
  bob: 200, 3 of 12 left, {"items":[{"name":"our best-selling mug"}],"source":"preset"}
  bob: 200, 2 of 12 left, {"items":[{"name":"our best-selling mug"}],"source":"preset"}
  bob: 200, 1 of 12 left, {"items":[{"name":"our best-selling mug"}],"source":"preset"}
  the engine got 3 of these calls
Each address has 12 requests a minute, with a token or without:
  eve: 401, 0 of 12 left, Unauthorized
  eve: 429, 0 of 12 left, retry after a minute
`

func TestTour(t *testing.T) {
	var out strings.Builder
	if err := tour(&out, ""); err != nil {
		t.Fatal(err)
	}
	if got := regexp.MustCompile(`after [3-6]\d s`).ReplaceAllString(out.String(), "after a minute"); got != wantTour {
		t.Errorf("the tour printed:\n%s", out.String())
	}
}

// admitted makes 20 requests, in turn to two gateways on one Redis, and counts those that are not refused.
func admitted(t *testing.T, server *redistest.Server, proxies string, forwardedFor func(request int) string) (count int) {
	if err := server.Client().FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	var gateways [2]*httptest.Server
	for i := range gateways {
		api, err := newAPI(t.Context(), server.Kit(), new(engine), proxies)
		if err != nil {
			t.Fatal(err)
		}
		gateways[i] = httptest.NewServer(api)
		defer gateways[i].Close()
	}
	for i := range 20 {
		request, err := http.NewRequest(http.MethodGet, gateways[i%2].URL+"/recommendations", nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("X-Forwarded-For", forwardedFor(i))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusTooManyRequests {
			count++
		} else if retry, _ := strconv.Atoi(response.Header.Get("Retry-After")); retry < 1 || retry > 62 {
			t.Errorf("a 429 has the headers %v", response.Header)
		}
	}
	return count
}

func TestWhoCountsAsOneAddress(t *testing.T) {
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		for _, c := range []struct {
			name, proxies, forwardedFor string
			want                        int
		}{
			{"a header from an untrusted peer", "", "198.51.100.%d", 12},
			{"clients behind a trusted proxy", "127.0.0.1, ::1", "198.51.100.%d", 20},
			{"one IPv6 /64", "127.0.0.1, ::1", "2001:db8::%d", 12},
			{"many IPv6 /64s", "127.0.0.1, ::1", "2001:db8:0:%d::1", 20},
		} {
			if got := admitted(t, server, c.proxies, func(i int) string { return fmt.Sprintf(c.forwardedFor, i) }); got != c.want {
				t.Errorf("%s: %d of 20 requests were admitted, want %d", c.name, got, c.want)
			}
		}
	})
}
