package main

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/ratelimit/httplimit"
	"github.com/rediskitgen/rediskit/runtime/session"
)

var errQuantity = errors.New("the quantity must be a whole number above zero")

// endpoint is a handler whose result is sent as JSON.
func endpoint[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result)
	}
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, errQuantity):
		status = http.StatusBadRequest
	case errors.Is(err, session.ErrNotFound):
		status = http.StatusUnauthorized
	case errors.Is(err, ErrNoItem):
		status = http.StatusNotFound
	case errors.Is(err, ErrSoldOut):
		status = http.StatusConflict
	case errors.Is(err, ratelimit.ErrLimited):
		status = httplimit.Explain(w.Header(), err)
	}
	http.Error(w, err.Error(), status)
}

// overHTTP lets the cookie travel without TLS, which this system on loopback lacks.
func overHTTP(c *RedisLoginConfig) { c.Session.Insecure = true }

// userOf returns who has signed in.
func userOf(logins *RedisLogin, r *http.Request) (string, error) {
	login, err := logins.Current(r.Context())
	if err == nil && login.User == "" {
		err = session.ErrNotFound
	}
	return login.User, err
}
