package breaker

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/response"
)

// Middleware guards a handler. While the breaker is open it answers 503 with a
// Retry-After header. A status of 500 or more and a panic are failures, and 429
// counts as nothing. by gives each of its values its own state, and may be nil.
func (b *Breaker) Middleware(by func(*http.Request) string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			part := ""
			if by != nil {
				part = by(r)
			}
			b.serve(w, r, part, next)
		})
	}
}

func (b *Breaker) serve(w http.ResponseWriter, r *http.Request, by string, next http.Handler) {
	ctx := r.Context()
	var a attempt
	if err := b.begin(ctx, by, &a); err != nil {
		WriteRefusal(w, err)
		return
	}
	v := failure
	defer func() {
		// A proxy answers 502, or panics, when its client leaves.
		if errors.Is(ctx.Err(), context.Canceled) && (v == failure || a.probe != nil) {
			v = nothing
		}
		b.end(ctx, &a, v)
	}()
	if b.timeout > 0 {
		limited, cancel := context.WithTimeout(ctx, b.timeout)
		defer cancel()
		r = r.WithContext(limited)
	}
	recorder := &response.Writer{ResponseWriter: w}
	next.ServeHTTP(recorder, r)
	v = judgeStatus(recorder.Status)
}

func judgeStatus(status int) verdict {
	switch {
	case status >= http.StatusInternalServerError:
		return failure
	case status == http.StatusTooManyRequests:
		return nothing
	}
	return success
}

// WriteRefusal answers 503, as the middleware does. If err is an [*Error], from
// a call that the handler made, it sets Retry-After to its wait in whole seconds.
func WriteRefusal(w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[*Error](err); ok {
		seconds := max((refusal.RetryAfter+time.Second-1)/time.Second, 1)
		w.Header().Set("Retry-After", strconv.FormatInt(int64(seconds), 10))
	}
	http.Error(w, http.StatusText(http.StatusServiceUnavailable), http.StatusServiceUnavailable)
}
