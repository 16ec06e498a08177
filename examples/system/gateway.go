package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// gateway is the one process that customers talk to. It is given no service's address.
type gateway struct {
	logins  *RedisLogin
	catalog *RedisCatalog
	notices Notices
}

func newGateway(kit *rediskit.Kit) (http.Handler, error) {
	logins, loginsErr := NewRedisLogin(kit, overHTTP)
	catalog, catalogErr := NewRedisCatalog(kit, func(i discovery.Instance) (Catalog, error) { return catalogAt(i.Addr), nil })
	notices, noticesErr := NewRedisNotices(kit)
	toOrders, ordersErr := discovery.NewTransport(kit, "orders", discovery.TransportConfig{})
	if err := errors.Join(loginsErr, catalogErr, noticesErr, ordersErr); err != nil {
		return nil, err
	}
	g := gateway{logins, catalog, notices}
	mux := http.NewServeMux()
	mux.Handle("POST /login", logins.Middleware(endpoint(g.signIn)))
	mux.Handle("GET /notices", logins.Middleware(http.HandlerFunc(g.follow)))
	mux.Handle("GET /items/{name}", endpoint(g.page))
	mux.Handle("GET /breaker", endpoint(g.breakerState))
	mux.Handle("/orders", &httputil.ReverseProxy{
		Transport: toOrders,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "orders"}) },
	})
	return mux, nil
}

// signIn believes the name that it is given; a real one checks a password first.
func (g gateway) signIn(r *http.Request) (string, error) {
	user := r.FormValue("user")
	return user, g.logins.Save(r.Context(), func(l *Login) error { l.User = user; return nil })
}

func (g gateway) page(r *http.Request) (Page, error) {
	return g.catalog.Page(r.Context(), r.PathValue("name"))
}

func (g gateway) breakerState(r *http.Request) (string, error) {
	state, err := g.catalog.Breaker().State(r.Context(), "")
	return state.String(), err
}

// follow streams the user's orders. It ends at a gap, after which a client lists them and follows again.
func (g gateway) follow(w http.ResponseWriter, r *http.Request) {
	user, err := userOf(g.logins, r)
	if err != nil {
		fail(w, err)
		return
	}
	sub, err := g.notices.Follow(r.Context(), user)
	if err != nil {
		fail(w, err)
		return
	}
	defer sub.Close()
	w.Header().Set("Content-Type", "application/x-ndjson")
	for http.NewResponseController(w).Flush() == nil {
		notice, err := sub.Next(r.Context())
		if err != nil || json.NewEncoder(w).Encode(notice.Value) != nil {
			return
		}
	}
}

// catalogAt implements Catalog for the instance at one address.
type catalogAt string

func (addr catalogAt) Page(ctx context.Context, name string) (page Page, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(addr)+"/items/"+url.PathEscape(name), nil)
	if err != nil {
		return page, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return page, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(resp.Body).Decode(&page)
	case http.StatusNotFound:
		err = ErrNoItem
	default:
		err = fmt.Errorf("the catalog answered %s", resp.Status)
	}
	return page, err
}
