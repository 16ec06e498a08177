package session_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/session"
)

// request runs a handler below the middleware, and returns the response's header and cookie.
func request(store *session.Store[login], cookies string, handle func(context.Context, http.ResponseWriter)) (http.Header, *http.Cookie) {
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header.Set("Cookie", cookies)
	store.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(r.Context(), w) })).ServeHTTP(w, r)
	resp := w.Result()
	defer resp.Body.Close()
	cookie, _ := http.ParseSetCookie(resp.Header.Get("Set-Cookie"))
	return resp.Header, cookie
}

func save(t *testing.T, store *session.Store[login], id string, change func(*login) error) *http.Cookie {
	t.Helper()
	_, cookie := request(store, "test_login="+id, func(ctx context.Context, w http.ResponseWriter) {
		check(t, store.Save(ctx, change))
		w.WriteHeader(http.StatusNoContent)
	})
	return cookie
}

func TestCookie(t *testing.T) {
	t.Parallel()
	store := logins(redistest.Embedded(t).Kit(), session.Config{Domain: "example.com"})
	header, c := request(store, "", func(ctx context.Context, w http.ResponseWriter) {
		check(t, store.Save(ctx, visit))
		w.Header().Set("Cache-Control", "public, max-age=60")
	})
	if c.Name != "test_login" || !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode || c.Domain != "example.com" || c.Path != "/" ||
		c.MaxAge < 86000 || c.MaxAge > 86401 {
		t.Errorf("cookie: %v", c)
	}
	if header.Get("Cache-Control") != "no-store" || header.Get("Vary") != "Cookie" {
		t.Errorf("header: %v", header)
	}
	if header, _ := request(store, "test_login="+c.Value, func(context.Context, http.ResponseWriter) {}); len(header) > 0 {
		t.Errorf("a page that ignores the session got %v", header)
	}
}

func TestTheIDChangesWithTheUser(t *testing.T) {
	t.Parallel()
	store := instance(redistest.Embedded(t))
	planted := strings.Repeat("A", 47)
	anonymous := save(t, store, planted, visit).Value
	if c := save(t, store, anonymous, visit); c != nil {
		t.Errorf("an ordinary change set %v", c)
	}
	ann := save(t, store, anonymous, become("ann")).Value
	_, bob := request(store, "test_login="+ann, func(ctx context.Context, _ http.ResponseWriter) {
		check(t, store.Update(ctx, store.ID(ctx), become("bob")))
		if got := must(store.Current(ctx)); got != (login{"bob", 2}) {
			t.Errorf("Current = %+v", got)
		}
	})
	_, rotated := request(store, "test_login="+bob.Value, func(ctx context.Context, _ http.ResponseWriter) {
		must(store.Rotate(ctx, store.ID(ctx)))
	})
	wantGone(t, store, planted, anonymous, ann, bob.Value)
	must(store.Get(t.Context(), rotated.Value))
}

func TestTheNextUserInheritsNoHiddenFields(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	store, other := instance(s), newerInstance(s)
	ann := save(t, store, must(other.Create(t.Context(), newer{Roles: []string{"kept"}})), become("ann")).Value
	if got := must(other.Get(t.Context(), ann)); len(got.Roles) != 1 {
		t.Errorf("signing in left %+v", got)
	}
	if got := must(other.Get(t.Context(), save(t, store, ann, become("bob")).Value)); got.User != "bob" || got.Roles != nil {
		t.Errorf("the next user got %+v", got)
	}
}

func TestSigningOut(t *testing.T) {
	t.Parallel()
	store := instance(redistest.Embedded(t))
	for _, signOut := range []func(context.Context) error{
		store.SignOut,
		func(ctx context.Context) error { return store.DestroyUser(ctx, "ann") },
		func(ctx context.Context) error {
			ctx, cancel := context.WithCancel(ctx)
			cancel()
			return store.SignOut(ctx)
		},
	} {
		id := save(t, store, "", become("ann")).Value
		_, c := request(store, "test_login="+id, func(ctx context.Context, _ http.ResponseWriter) {
			check(t, signOut(ctx))
			if _, err := store.Current(ctx); !errors.Is(err, session.ErrNotFound) {
				t.Errorf("Current = %v", err)
			}
		})
		if c.MaxAge >= 0 || c.Value != "" {
			t.Errorf("cookie: %v", c)
		}
		wantGone(t, store, id)
	}
}

func TestASaveAfterALogoutElsewhereFails(t *testing.T) {
	t.Parallel()
	store := instance(redistest.Embedded(t))
	id := save(t, store, "", become("ann")).Value
	_, c := request(store, "test_login="+id, func(ctx context.Context, _ http.ResponseWriter) {
		check(t, store.Destroy(t.Context(), id))
		if err := store.Save(ctx, visit); !errors.Is(err, session.ErrNotFound) {
			t.Errorf("Save = %v", err)
		}
	})
	if wantGone(t, store, id); c != nil {
		t.Errorf("cookie: %v", c)
	}
}

func TestCookiesAsTheyArrive(t *testing.T) {
	t.Parallel()
	store := instance(redistest.Embedded(t))
	id := save(t, store, "", become("ann")).Value
	for cookies, want := range map[string]string{
		"a=b; test_login=" + id:   "ann",
		`test_login="` + id + `"`: "ann",
		"test_login=" + strings.Repeat("A", 47) + "; test_login=" + id: "ann",
		"test_login=":                               "",
		"test_login=*":                              "",
		"test_login=\x00\xff;;=":                    "",
		"test_login=" + id[:46]:                     "",
		"test_login=" + strings.Repeat(id, 20000):   "",
		strings.Repeat("test_login=junk; ", 100000): "",
	} {
		request(store, cookies, func(ctx context.Context, _ http.ResponseWriter) {
			if got, err := store.Current(ctx); got.User != want || errors.Is(err, session.ErrNotFound) != (want == "") {
				t.Errorf("%.80q: Current = %+v, %v", cookies, got, err)
			}
		})
	}
}

func TestALateLoginLeavesTheSessionAlone(t *testing.T) {
	t.Parallel()
	store := instance(redistest.Embedded(t))
	id := save(t, store, "", visit).Value
	request(store, "test_login="+id, func(ctx context.Context, w http.ResponseWriter) {
		w.(http.Flusher).Flush()
		if err := store.Save(ctx, become("ann")); !errors.Is(err, session.ErrTooLate) {
			t.Errorf("Save = %v", err)
		}
		check(t, store.Save(ctx, visit)) // needs no cookie
	})
	if got := must(store.Get(t.Context(), id)); got != (login{Visits: 2}) {
		t.Errorf("got %+v", got)
	}
	if err := store.Save(t.Context(), visit); !errors.Is(err, session.ErrNoMiddleware) {
		t.Errorf("outside a request, Save = %v", err)
	}
}

func TestAnOutageSignsNobodyOut(t *testing.T) {
	t.Parallel()
	proxy := redistest.Embedded(t).Proxy()
	store := logins(redistest.Kit(t, redistest.Dial(t, proxy.Addr)), session.Config{})
	id := save(t, store, "", become("ann")).Value
	proxy.Refuse(true)
	_, c := request(store, "test_login="+id, func(ctx context.Context, _ http.ResponseWriter) {
		_, current := store.Current(ctx)
		for _, err := range []error{current, store.Save(ctx, visit), store.SignOut(ctx)} {
			if !errors.Is(err, rediskit.ErrUnavailable) || errors.Is(err, session.ErrNotFound) {
				t.Errorf("got %v", err)
			}
		}
	})
	if c != nil {
		t.Errorf("cookie: %v", c)
	}
	proxy.Refuse(false)
	redistest.Eventually(t, "the session is back", func() bool { _, err := store.Get(t.Context(), id); return err == nil })
}
