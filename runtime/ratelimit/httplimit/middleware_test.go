package httplimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/ratelimit/httplimit"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var ok = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func limiter(t *testing.T, kit *rediskit.Kit, name string, perHour int64, outage ratelimit.Outage) *ratelimit.Limiter {
	t.Helper()
	l, err := ratelimit.New(kit, name, ratelimit.Config{Rate: ratelimit.Rate{Count: perHour, Per: time.Hour}, Algorithm: ratelimit.Log, Outage: outage})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func wrap(t *testing.T, next http.Handler, rules ...httplimit.Rule) http.Handler {
	t.Helper()
	m, err := httplimit.New(httplimit.Config{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	return m.Wrap(next)
}

// expect compares "status limit remaining", and returns the headers.
func expect(t *testing.T, handler http.Handler, target, want string) http.Header {
	t.Helper()
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	got := fmt.Sprint(w.Code, " ", w.Header().Get("RateLimit-Limit"), " ", w.Header().Get("RateLimit-Remaining"))
	if got = strings.TrimSpace(got); got != want {
		t.Errorf("%s: got %q, want %q", target, got, want)
	}
	return w.Header()
}

func user(r *http.Request) string { return r.FormValue("user") }

func TestRulesStack(t *testing.T) {
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		kit := server.Kit()
		handler := wrap(t, ok,
			httplimit.Rule{Limiter: limiter(t, kit, "address", 3, ratelimit.Local)},
			httplimit.Rule{Limiter: limiter(t, kit, "user", 2, ratelimit.Local), By: user})
		if header := expect(t, handler, "/?user=ann", "200 2 1"); header.Get("RateLimit-Reset") != "3600" || header.Get("Retry-After") != "" {
			t.Errorf("an admitted request has the headers %v", header)
		}
		expect(t, handler, "/?user=ann", "200 2 0")
		header := expect(t, handler, "/?user=ann", "429 2 0")
		if retry, _ := strconv.Atoi(header.Get("Retry-After")); retry < 3000 || retry > 3600 || header.Get("RateLimit-Reset") != header.Get("Retry-After") {
			t.Errorf("a refusal has the headers %v", header)
		}
		expect(t, handler, "/?user=bob", "200 3 0") // ann's refusal cost the address nothing
		expect(t, handler, "/?user=bob", "429 3 0")
	})
}

func TestNestedMiddlewareAnnouncesTheTighterBudget(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	inner := wrap(t, ok, httplimit.Rule{Limiter: limiter(t, kit, "inner", 100, ratelimit.Local)})
	expect(t, wrap(t, inner, httplimit.Rule{Limiter: limiter(t, kit, "tight", 5, ratelimit.Local)}), "/", "200 5 4")
	expect(t, wrap(t, inner, httplimit.Rule{Limiter: limiter(t, kit, "loose", 500, ratelimit.Local)}), "/", "200 100 98")
}

func TestCost(t *testing.T) {
	cost := func(r *http.Request) int64 {
		n, _ := strconv.ParseInt(r.FormValue("n"), 10, 64)
		return n
	}
	handler := wrap(t, ok, httplimit.Rule{Limiter: limiter(t, redistest.Embedded(t).Kit(), "api", 10, ratelimit.Local), Cost: cost})
	expect(t, handler, "/?n=11", "400")
	expect(t, handler, "/?n=-5", "400")
	expect(t, handler, "/?n=10", "200 10 0")
	expect(t, handler, "/?n=0", "200")
}

func TestDenyPolicyIsNotTheClientsFault(t *testing.T) {
	proxy := redistest.Embedded(t).Proxy()
	proxy.Refuse(true)
	kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr))
	handler := wrap(t, ok, httplimit.Rule{Limiter: limiter(t, kit, "api", 10, ratelimit.Deny)})
	if header := expect(t, handler, "/", "503"); header.Get("Retry-After") != "1" {
		t.Errorf("the headers are %v", header)
	}
}

func TestBadConfigs(t *testing.T) {
	rules := []httplimit.Rule{{Limiter: limiter(t, redistest.Embedded(t).Kit(), "api", 10, ratelimit.Local)}}
	for want, cfg := range map[string]httplimit.Config{
		"no rule":        {},
		"no Limiter":     {Rules: []httplimit.Rule{{}}},
		`"10.0.0.0/33"`:  {Rules: rules, TrustedProxies: []string{"10.0.0.0/33"}},
		"TrustedProxies": {Rules: rules, ProxyHeader: "X-Real-IP"},
	} {
		if _, err := httplimit.New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
