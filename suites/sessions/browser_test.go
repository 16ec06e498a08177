package sessions

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/session"
	"github.com/rediskitgen/rediskit/suites/browser"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func answer(w http.ResponseWriter, text string, err error) {
	if errors.Is(err, session.ErrNotFound) {
		text = "signed out"
	} else if err != nil {
		text = err.Error()
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, text)
}

func page(html string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>", html) }
}

// accounts is the older build. It keeps the id of the latest visitor to /me in seenID.
func accounts(logins *RedisLogin, seenID *atomic.Value) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /login", page(`<form method=post><input name=user><button>Log in</button></form>`))
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if err := logins.Save(r.Context(), func(l *Login) error { l.User = r.FormValue("user"); return nil }); err != nil {
			answer(w, "", err)
			return
		}
		http.Redirect(w, r, "/me", http.StatusSeeOther)
	})
	mux.HandleFunc("GET /me", func(w http.ResponseWriter, r *http.Request) {
		seenID.Store(logins.ID(r.Context()))
		login, err := logins.Current(r.Context())
		answer(w, "user="+login.User, err)
	})
	return logins.Middleware(mux)
}

// store is the newer build.
func store(logins *RedisNewerLogin) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/me", func(w http.ResponseWriter, r *http.Request) {
		login, err := logins.Current(r.Context())
		answer(w, fmt.Sprintf("user=%s visits=%d", login.User, login.Visits), err)
	})
	mux.HandleFunc("GET /visit", func(w http.ResponseWriter, r *http.Request) {
		answer(w, "counted", logins.Save(r.Context(), func(l *NewerLogin) error { l.Visits++; return nil }))
	})
	mux.Handle("GET /logout", page(`<form method=post><button>Log out</button></form>`))
	mux.HandleFunc("POST /logout", func(w http.ResponseWriter, r *http.Request) { answer(w, "goodbye", logins.SignOut(r.Context())) })
	return logins.Middleware(mux)
}

func TestOneLoginOnTwoInstances(t *testing.T) {
	b, redis := browser.Start(t), redistest.Real(t)
	serve := func(host string, handler http.Handler) string {
		server := httptest.NewTLSServer(handler)
		t.Cleanup(server.Close)
		return browser.URL(server, host)
	}
	var seenID atomic.Value
	logins := must(NewRedisLogin(redis.Kit()))
	older := serve("accounts.shop.test", accounts(logins, &seenID))
	newer := serve("store.shop.test", store(must(NewRedisNewerLogin(redis.Kit()))))
	elsewhere := serve("elsewhere.test", page(`<form method=post action="`+newer+`/me"><button>Go</button></form>`))

	expect := func(step, got, want string) {
		t.Helper()
		if got != want {
			t.Fatalf("%s: the page says %q, want %q", step, got, want)
		}
	}
	logIn := func() string {
		b.Open(older + "/login")
		b.Type("input", "ann")
		expect("logging in", b.Follow("button"), "user=ann")
		return seenID.Load().(string)
	}
	expectEnded := func(id string) {
		t.Helper()
		if _, err := logins.Get(t.Context(), id); id == "" || !errors.Is(err, session.ErrNotFound) {
			t.Fatalf("the id %q still gives %v", id, err)
		}
	}

	expect("a new visitor", b.Open(newer+"/me"), "signed out")
	expect("browsing as a guest", b.Open(newer+"/visit"), "counted")
	expect("the guest on the other instance", b.Open(older+"/me"), "user=")
	guestID := seenID.Load().(string)
	annID := logIn()
	expectEnded(guestID)
	expect("the other instance after the login", b.Open(newer+"/me"), "user=ann visits=1")
	expect("a script reading the cookie", b.Eval("document.cookie"), "")

	b.Open(elsewhere)
	expect("a form posted from another site", b.Follow("button"), "signed out")
	plain := httptest.NewServer(store(must(NewRedisNewerLogin(redis.Kit()))))
	defer plain.Close()
	expect("plain HTTP", b.Open(browser.URL(plain, "plain.shop.test")+"/me"), "signed out")

	b.Open(newer + "/logout")
	expect("logging out", b.Follow("button"), "goodbye")
	expect("this instance after the logout", b.Open(newer+"/me"), "signed out")
	expect("the other instance after the logout", b.Open(older+"/me"), "signed out")
	expectEnded(annID)

	b.Eval(`document.cookie = "test_login=` + strings.Repeat("junk", 900) + `; domain=shop.test; secure"`)
	expect("an oversized cookie", b.Open(older+"/me"), "signed out")
	logIn()
	expect("a session stored before Visits was added", b.Open(newer+"/me"), "user=ann visits=0")
	if err := logins.DestroyUser(t.Context(), "ann"); err != nil {
		t.Fatal(err)
	}
	expect("after DestroyUser", b.Open(newer+"/me"), "signed out")
}
