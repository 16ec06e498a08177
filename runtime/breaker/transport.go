package breaker

import (
	"context"
	"io"
	"net/http"
	"strings"
)

// RoundTripper guards an HTTP client, with a separate state for each host as
// the URL gives it, in lower case and with any port. While that is open, a request
// fails with an error that matches [ErrOpen]. A transport error and a status of
// 500 or more are failures, though the response is still returned; 429 counts
// as nothing. A nil next stands for http.DefaultTransport.
func (b *Breaker) RoundTripper(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return &transport{b, next}
}

type transport struct {
	breaker *Breaker
	next    http.RoundTripper
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	b, ctx := t.breaker, req.Context()
	var a attempt
	if err := b.begin(ctx, strings.ToLower(req.URL.Host), &a); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // a RoundTripper always does
		}
		return nil, err
	}
	v := failure
	defer func() { b.end(ctx, &a, v) }()
	resp, err := t.send(req)
	if err != nil {
		v = b.judge(ctx, err)
	} else {
		v = judgeStatus(resp.StatusCode)
	}
	return resp, err
}

// send applies the timeout, which like http.Client's also covers reading the body.
func (t *transport) send(req *http.Request) (*http.Response, error) {
	if t.breaker.timeout == 0 {
		return t.next.RoundTrip(req)
	}
	ctx, cancel := context.WithTimeout(req.Context(), t.breaker.timeout)
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	if err != nil || resp.Body == nil || resp.StatusCode == http.StatusSwitchingProtocols {
		cancel() // an upgraded connection no longer depends on the context, and its body must stay writable
		return resp, err
	}
	resp.Body = &cancelingBody{resp.Body, cancel}
	return resp, nil
}

// CloseIdleConnections lets http.Client's method of that name reach the next transport.
func (t *transport) CloseIdleConnections() { (&http.Client{Transport: t.next}).CloseIdleConnections() }

type cancelingBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b *cancelingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
