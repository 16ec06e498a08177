package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/rediskitgen/rediskit/runtime/session"
)

//go:generate go tool rediskitgen

// Login is the session as the accounts service knows it.
//
//redis:session idle=30m max=24h user=UserID
type Login struct {
	UserID string
}

// Shopper is the same session as the shop knows it. In a module of its own it
// would be called Login too, and need no name=.
//
//redis:session idle=30m max=24h user=UserID name=Login
type Shopper struct {
	UserID string
	Cart   []string
}

func accountsService(logins *RedisLogin) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /login", handle(func(r *http.Request) (string, error) {
		user := r.FormValue("user") // a real service checks a password here
		return "welcome, " + user, logins.Save(r.Context(), func(l *Login) error {
			l.UserID = user
			return nil
		})
	}))
	mux.Handle("POST /logout-everywhere", handle(func(r *http.Request) (string, error) {
		login, err := logins.Current(r.Context())
		if err != nil || login.UserID == "" {
			return "", cmp.Or(err, session.ErrNotFound)
		}
		return "goodbye", logins.DestroyUser(r.Context(), login.UserID)
	}))
	return logins.Middleware(mux)
}

func shopService(shoppers *RedisShopper) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /add", handle(func(r *http.Request) (string, error) {
		return "added", shoppers.Save(r.Context(), func(s *Shopper) error {
			s.Cart = append(s.Cart, r.FormValue("item"))
			return nil
		})
	}))
	mux.Handle("GET /cart", handle(func(r *http.Request) (string, error) {
		shopper, err := shoppers.Current(r.Context())
		return fmt.Sprintf("%s has %v", cmp.Or(shopper.UserID, "a guest"), shopper.Cart), err
	}))
	return shoppers.Middleware(mux)
}

// handle answers with a line of plain text, or with the status that fits the error.
func handle(answer func(*http.Request) (string, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch text, err := answer(r); {
		case errors.Is(err, session.ErrNotFound):
			http.Error(w, "signed out", http.StatusUnauthorized)
		case err != nil:
			http.Error(w, "try again later", http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprintln(w, text)
		}
	})
}
