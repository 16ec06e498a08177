package breaker

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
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
	recorder := &statusRecorder{ResponseWriter: w}
	next.ServeHTTP(recorder, r)
	v = judgeStatus(recorder.status)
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

// statusRecorder notes the final status, and keeps what handlers look for in net/http's own writer.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) note(status int) {
	if s.status < http.StatusOK { // an informational status is not the last
		s.status = status
	}
}

func (s *statusRecorder) WriteHeader(status int) {
	s.note(status)
	s.ResponseWriter.WriteHeader(status)
}

func (s *statusRecorder) Write(p []byte) (int, error) {
	s.note(http.StatusOK)
	return s.ResponseWriter.Write(p)
}

func (s *statusRecorder) ReadFrom(r io.Reader) (int64, error) {
	n, err := io.Copy(s.ResponseWriter, r)
	if n > 0 {
		s.note(http.StatusOK)
	}
	return n, err
}

func (s *statusRecorder) Flush() { _ = s.FlushError() }

func (s *statusRecorder) FlushError() error {
	s.note(http.StatusOK)
	return http.NewResponseController(s.ResponseWriter).Flush()
}

func (s *statusRecorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(s.ResponseWriter).Hijack()
}

func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
