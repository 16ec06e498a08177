package session

import (
	"context"
	"errors"
	"net/http"
)

// maxCookies bounds the lookups for one request. A browser sends a second
// cookie of one name after the cookie's domain was changed.
const maxCookies = 3

var (
	// ErrTooLate means that a change needed a new cookie after the response's header was written.
	ErrTooLate = errors.New("session: the cookie cannot be set once the response has begun; save before writing")
	// ErrNoMiddleware means that the context is not that of a request below the store's Middleware.
	ErrNoMiddleware = errors.New("session: the context did not pass through this store's Middleware")
)

// Middleware looks up the session that a request's cookie names, for
// [Store.Current], [Store.Save] and [Store.SignOut]. It turns no request away.
func (s *Store[T]) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.visit(r.Context()) != nil {
			next.ServeHTTP(w, r)
			return
		}
		v := &visit{records: s.records, cfg: &s.cfg}
		v.ResponseWriter, v.Before = w, v.finishHeader
		v.session, v.err = s.find(r)
		defer v.finishHeader()
		next.ServeHTTP(v, r.WithContext(context.WithValue(r.Context(), visitKey{s.records}, v)))
	})
}

// find returns the first live session among the request's cookies. If Redis
// cannot tell, the record holds only the id.
func (s *Store[T]) find(r *http.Request) (record, error) {
	cookies := r.CookiesNamed(s.cfg.Cookie)
	for _, cookie := range cookies[:min(len(cookies), maxCookies)] {
		found, err := s.records.load(r.Context(), cookie.Value)
		if err == nil {
			return found, nil
		}
		if !errors.Is(err, ErrNotFound) {
			return record{id: cookie.Value}, err
		}
	}
	return record{}, ErrNotFound
}

// Current returns the session of ctx's request, without a round trip. The error
// is ErrNotFound for a visitor who has none, and matches
// rediskit.ErrUnavailable if Redis could not be asked.
func (s *Store[T]) Current(ctx context.Context) (T, error) {
	v := s.visit(ctx)
	if v == nil {
		return s.valueOf(record{}, ErrNoMiddleware)
	}
	return s.valueOf(v.state())
}

// ID returns the id of the session of ctx's request, or "" if it has none.
func (s *Store[T]) ID(ctx context.Context) string {
	if v := s.visit(ctx); v != nil {
		return v.current().id
	}
	return ""
}

// Save changes the session of ctx's request as [Store.Update] does, or starts
// one from the zero T. When the user changes, the session gets a new id and a
// new Max. Call it before writing the response, which carries the cookie.
//
// It returns ErrNotFound if the session ended while the request was running.
func (s *Store[T]) Save(ctx context.Context, change func(*T) error) error {
	v := s.visit(ctx)
	if v == nil {
		return ErrNoMiddleware
	}
	v.saving.Lock()
	defer v.saving.Unlock()
	// Decoding tells whether the visitor was shown as signed out.
	if _, err := s.valueOf(v.state()); errors.Is(err, ErrNotFound) {
		return s.start(ctx, v, change)
	}
	saved, err := s.records.rewrite(ctx, v.current().id, func(r *record) error {
		owner := r.owner
		if err := s.edit(r, change, true); err != nil || r.owner == owner {
			return err
		}
		if !v.canSetCookie() {
			return ErrTooLate
		}
		s.records.rename(r, successor(r.id))
		s.records.restart(r)
		return nil
	})
	if err != nil {
		return err
	}
	return v.adopt(saved)
}

// start never takes over the id in the visitor's cookie, which someone else may have planted.
func (s *Store[T]) start(ctx context.Context, v *visit, change func(*T) error) error {
	if !v.canSetCookie() {
		return ErrTooLate
	}
	value := new(T)
	if err := change(value); err != nil {
		return err
	}
	created, err := s.create(ctx, value)
	if err != nil {
		return err
	}
	return v.adopt(created)
}

// SignOut destroys the session of ctx's request, if any, and removes its cookie.
func (s *Store[T]) SignOut(ctx context.Context) error {
	v := s.visit(ctx)
	if v == nil {
		return ErrNoMiddleware
	}
	// A visitor who closes the tab at once must still be signed out.
	return s.Destroy(context.WithoutCancel(ctx), v.current().id)
}

type visitKey struct{ records *records }

func (s *Store[T]) visit(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{s.records}).(*visit)
	return v
}

// visitWith returns ctx's visit if id is its session's.
func (s *Store[T]) visitWith(ctx context.Context, id string) *visit {
	if v := s.visit(ctx); v != nil && id != "" && v.current().id == id {
		return v
	}
	return nil
}
