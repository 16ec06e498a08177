package discovery

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// TransportConfig adjusts a [Transport]. Its zero value is ready to use.
type TransportConfig struct {
	// Base makes the requests; the default is http.DefaultTransport. An
	// *http.Transport is cloned for each instance, so that its connections close when it leaves.
	Base http.RoundTripper
	// Key turns on consistent hashing. Requests for which it returns "" go by round robin.
	Key func(*http.Request) string
}

// Transport is an http.RoundTripper that sends requests for the host named
// like its service, such as http://users/42, to the service's instances. Other
// requests go to Base as they are, so Transports can be chained.
//
// An instance's Addr is a host and port, or a URL with a scheme and no path.
type Transport struct {
	service string
	cfg     TransportConfig
	pool    *Pool[*endpoint]
}

// NewTransport returns a transport without waiting for Redis. It closes with the Kit.
func NewTransport(kit *rediskit.Kit, service string, cfg TransportConfig) (*Transport, error) {
	if u, err := url.Parse("http://" + service); err != nil || u.Host != service {
		return nil, fmt.Errorf("discovery: the service's name %q cannot be the host of a URL", service)
	}
	if cfg.Base == nil {
		cfg.Base = http.DefaultTransport
	}
	t := &Transport{service: service, cfg: cfg}
	var err error
	if t.pool, err = NewPool(kit, service, t.newEndpoint); err != nil {
		return nil, err
	}
	return t, nil
}

// RoundTrip sends the request to one instance. It tries another only if no
// connection could be made, so no request arrives twice.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.EqualFold(req.URL.Host, t.service) {
		return t.cfg.Base.RoundTrip(req)
	}
	body := req.Body
	for attempts := 1; ; attempts++ {
		resp, unsent, err := t.send(req, body)
		if !unsent || attempts >= min(maxAttempts, len(t.pool.members.Load().conns)) {
			return resp, err
		}
		if body != nil && body != http.NoBody {
			if req.GetBody == nil {
				return nil, err
			}
			if body, err = req.GetBody(); err != nil {
				return nil, fmt.Errorf("discovery: cannot read the request's body again: %w", err)
			}
		}
	}
}

// Close stops following the service and closes idle connections to its instances.
func (t *Transport) Close() { t.pool.Close() }

func (t *Transport) send(req *http.Request, body io.ReadCloser) (resp *http.Response, unsent bool, err error) {
	conn, err := t.pick(req)
	if err != nil {
		if body != nil {
			body.Close()
		}
		return nil, false, err
	}
	defer conn.Release()
	resp, err = conn.Client.transport.RoundTrip(conn.Client.address(req, body))
	if unreachable(req.Context(), err) {
		conn.shun(err)
		return nil, true, err
	}
	if resp != nil {
		resp.Request = req
	}
	return resp, false, err
}

func (t *Transport) pick(req *http.Request) (*Conn[*endpoint], error) {
	if t.cfg.Key != nil {
		if key := t.cfg.Key(req); key != "" {
			return t.pool.For(req.Context(), []byte(key))
		}
	}
	return t.pool.Next(req.Context())
}

// endpoint is the way to one instance.
type endpoint struct {
	scheme, host string
	transport    http.RoundTripper
	own          *http.Transport // nil if transport is shared
}

func (t *Transport) newEndpoint(instance Instance) (*endpoint, error) {
	addr := instance.Addr
	if !strings.Contains(addr, "://") {
		addr = "//" + addr
	}
	u, err := url.Parse(addr)
	if err != nil || u.Host == "" || u.Path != "" && u.Path != "/" {
		return nil, errors.New("its Addr is neither host:port nor scheme://host:port")
	}
	e := &endpoint{scheme: u.Scheme, host: u.Host, transport: t.cfg.Base}
	if base, ok := t.cfg.Base.(*http.Transport); ok {
		e.own = base.Clone()
		e.transport = e.own
	}
	return e, nil
}

// address returns a copy of req that is bound for this instance.
func (e *endpoint) address(req *http.Request, body io.ReadCloser) *http.Request {
	out := *req
	out.URL, out.Body = new(*req.URL), body
	out.URL.Host = e.host
	// An instance can ask for TLS, but never take it away from a caller who did.
	if e.scheme == "https" {
		out.URL.Scheme = e.scheme
	}
	if req.Host == req.URL.Host {
		out.Host = ""
	}
	return &out
}

// Close also makes connections that are busy now close when they fall idle.
func (e *endpoint) Close() {
	if e.own != nil {
		e.own.CloseIdleConnections()
	}
}
