// Package httplimit puts limiters in front of a net/http handler.
//
// A refused request gets 429 and Retry-After. Every response gets RateLimit-Limit,
// RateLimit-Remaining and RateLimit-Reset, of the budget with the fewest permits left.
package httplimit

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// The header names, in net/http's canonical form.
const (
	headerLimit     = "Ratelimit-Limit"
	headerRemaining = "Ratelimit-Remaining"
	headerReset     = "Ratelimit-Reset"
)

// Rule charges each request to a limiter.
type Rule struct {
	Limiter *ratelimit.Limiter
	// By names the request's budget. The default is the client's address.
	By func(*http.Request) string
	// Cost gives the request's permits; zero exempts it from this rule. The default is one.
	Cost func(*http.Request) int64
}

// Config describes a Middleware.
type Config struct {
	// Rules all apply. The permits of a refused request are given back.
	Rules []Rule
	// TrustedProxies lists the addresses and CIDR ranges whose ProxyHeader is
	// believed. "unix" stands for whatever connects through a Unix socket.
	TrustedProxies []string
	// ProxyHeader is the header that those proxies set or append to: "X-Forwarded-For"
	// by default, "Forwarded", or one with a single address such as "X-Real-IP".
	ProxyHeader string
	// Refuse writes the response to a refused request, whose headers are set already.
	// The default writes the status and its text.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, err error)
}

// Middleware limits requests. It is safe for concurrent use.
type Middleware struct {
	rules   []Rule
	proxies proxies
	refuse  func(http.ResponseWriter, *http.Request, int, error)
}

// New checks the config and returns its middleware.
func New(cfg Config) (*Middleware, error) {
	if len(cfg.Rules) == 0 {
		return nil, errors.New("httplimit: the config has no rule")
	}
	trusted, err := parseProxies(cfg.TrustedProxies, cfg.ProxyHeader)
	if err != nil {
		return nil, err
	}
	m := &Middleware{rules: slices.Clone(cfg.Rules), proxies: trusted, refuse: cfg.Refuse}
	for i, rule := range m.rules {
		if rule.Limiter == nil {
			return nil, fmt.Errorf("httplimit: Rules[%d] has no Limiter", i)
		}
		if rule.By == nil {
			m.rules[i].By = m.ClientAddress
		}
	}
	if m.refuse == nil {
		m.refuse = func(w http.ResponseWriter, _ *http.Request, status int, _ error) {
			http.Error(w, http.StatusText(status), status)
		}
	}
	return m, nil
}

// Wrap returns a handler that calls next for the requests that every rule admits.
func (m *Middleware) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		claims := make([]ratelimit.Claim, 0, 4)
		for _, rule := range m.rules {
			cost := int64(1)
			if rule.Cost != nil {
				cost = rule.Cost(r)
			}
			if cost != 0 {
				claims = append(claims, rule.Limiter.For(rule.By(r)).Cost(cost))
			}
		}
		grant, err := ratelimit.TakeAll(r.Context(), claims...)
		if err != nil {
			m.refuse(w, r, Explain(w.Header(), err), err)
			return
		}
		if status := grant.Status(); len(claims) > 0 && tighter(w.Header(), status) {
			setStatus(w.Header(), status)
		}
		next.ServeHTTP(w, r)
	})
}

// Explain sets the headers for a limiter's error, such as a generated method's, and returns
// its status: 429 over the limit, 400 for an impossible cost, and otherwise 503.
func Explain(header http.Header, err error) int {
	refusal, refused := errors.AsType[*ratelimit.Error](err)
	switch {
	case errors.Is(err, ratelimit.ErrCost):
		return http.StatusBadRequest
	case !refused:
		return http.StatusServiceUnavailable
	}
	header.Set("Retry-After", seconds(refusal.RetryAfter))
	if errors.Is(err, rediskit.ErrUnavailable) {
		return http.StatusServiceUnavailable
	}
	setStatus(header, refusal.Status())
	return http.StatusTooManyRequests
}

// tighter reports whether status leaves fewer permits than an outer middleware has announced.
func tighter(header http.Header, status ratelimit.Status) bool {
	announced := header[headerRemaining]
	if len(announced) == 0 {
		return true
	}
	remaining, err := strconv.ParseInt(announced[0], 10, 64)
	return err != nil || status.Remaining < remaining
}

func setStatus(header http.Header, status ratelimit.Status) {
	values := []string{strconv.FormatInt(status.Limit, 10), strconv.FormatInt(status.Remaining, 10), seconds(status.Reset)}
	header[headerLimit], header[headerRemaining], header[headerReset] = values[0:1:1], values[1:2:2], values[2:]
}

// seconds rounds up, so that a client which waits that long is not early.
func seconds(d time.Duration) string {
	return strconv.FormatInt(int64((d+time.Second-1)/time.Second), 10)
}
