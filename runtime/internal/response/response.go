// Package response lets a middleware see when a handler's response begins.
package response

import (
	"bufio"
	"io"
	"net"
	"net/http"
)

// Writer wraps a ResponseWriter, and keeps what handlers look for in net/http's own.
type Writer struct {
	http.ResponseWriter
	// Before, if set, is called whenever the header may be about to go.
	Before func()
	// Status is the one that was sent, or zero.
	Status int
}

func (w *Writer) prepare() {
	if w.Before != nil {
		w.Before()
	}
}

func (w *Writer) note(status int) {
	if w.Status == 0 {
		w.Status = status
	}
}

// WriteHeader implements [http.ResponseWriter].
func (w *Writer) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols { // other informational ones are not the last
		w.prepare()
		w.note(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *Writer) Write(p []byte) (int, error) {
	w.prepare()
	w.note(http.StatusOK)
	return w.ResponseWriter.Write(p)
}

// ReadFrom keeps sendfile within reach.
func (w *Writer) ReadFrom(r io.Reader) (int64, error) {
	w.prepare()
	n, err := io.Copy(w.ResponseWriter, r)
	if n > 0 {
		w.note(http.StatusOK)
	}
	return n, err
}

// Flush implements [http.Flusher].
func (w *Writer) Flush() { _ = w.FlushError() }

// FlushError is for [http.ResponseController].
func (w *Writer) FlushError() error {
	w.prepare()
	w.note(http.StatusOK)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Hijack implements [http.Hijacker].
func (w *Writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.prepare()
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// Unwrap is for [http.ResponseController].
func (w *Writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }
