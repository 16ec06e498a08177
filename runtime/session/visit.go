package session

import (
	"net/http"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/response"
)

// visit is one request's session. It is also the request's ResponseWriter, to
// add the cookie at the last moment and to know when that has passed.
type visit struct {
	response.Writer
	records *records
	cfg     *Config

	saving sync.Mutex // two saves of a new visitor must not start two sessions

	mu        sync.Mutex
	session   record
	err       error // why there is no session
	consulted bool  // the response may depend on the cookie
	newCookie bool
	begun     bool
}

func (v *visit) state() (record, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.consulted = true
	return v.session, v.err
}

func (v *visit) current() record {
	session, _ := v.state()
	return session
}

func (v *visit) canSetCookie() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !v.begun
}

func (v *visit) adopt(session record) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	renamed := session.id != v.session.id
	v.session, v.err, v.newCookie = session, nil, v.newCookie || renamed
	if renamed && v.begun {
		return ErrTooLate
	}
	return nil
}

func (v *visit) end() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.session, v.err, v.newCookie = record{}, ErrNotFound, true
}

func (v *visit) finishHeader() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.begun {
		return
	}
	v.begun = true
	if v.consulted {
		v.Header().Add("Vary", "Cookie")
	}
	if v.newCookie {
		v.Header().Set("Cache-Control", "no-store") // a shared cache would hand the id to others
		http.SetCookie(v.ResponseWriter, v.cookie())
	}
}

func (v *visit) cookie() *http.Cookie {
	maxAge := -1
	if v.session.id != "" {
		maxAge = int((v.session.deadline-v.records.now(v.session.key))/1000) + 1
	}
	return &http.Cookie{
		Name: v.cfg.Cookie, Value: v.session.id, Domain: v.cfg.Domain, Path: "/", MaxAge: maxAge,
		HttpOnly: true, Secure: !v.cfg.Insecure, SameSite: http.SameSiteLaxMode,
	}
}
