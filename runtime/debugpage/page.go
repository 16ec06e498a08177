// Package debugpage serves a read-only page that shows what one Kit is doing:
// each method's policy, outcomes and latency, and the state of breakers, queues,
// feeds, services and Redis.
//
//	mux.Handle("/debug/rediskit", debugpage.New(kit))
//
// Like pprof's pages it checks nobody's identity, so mount it where only operators reach it.
package debugpage

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Page is the handler of the page. With the query format=json, or for a request
// that accepts JSON and not HTML, it answers with a [Report].
type Page struct {
	kit     *rediskit.Kit
	tally   *tally
	since   time.Time
	stop    func()
	html    string
	sources string // the Content-Security-Policy

	errorTexts bool
}

// Option changes a default of [New].
type Option func(*Page)

// WithErrorTexts shows the errors of dead letters, feeds and all events, which
// hold whatever your code and your database put in them. Without it the page
// shows only those of the events about Redis's health.
func WithErrorTexts() Option { return func(p *Page) { p.errorTexts = true } }

// New returns kit's page, which counts calls from now on. It works under any path.
func New(kit *rediskit.Kit, opts ...Option) *Page {
	p := &Page{kit: kit, tally: new(tally), since: time.Now()}
	for _, opt := range opts {
		opt(p)
	}
	p.stop = kit.Observe(p.tally)
	// A browser hashes the text with plain line feeds, whatever a checkout made of them.
	style, script := strings.ReplaceAll(style, "\r\n", "\n"), strings.ReplaceAll(script, "\r\n", "\n")
	p.html = strings.NewReplacer("/*style*/", style, "/*script*/", script).Replace(markup)
	p.sources = "default-src 'none'; connect-src 'self'; img-src data:; style-src " + digest(style) + "; script-src " + digest(script)
	return p
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Close stops the counting, and with it the page's cost to each call.
func (p *Page) Close() { p.stop() }

// ServeHTTP answers GET and HEAD.
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "debugpage: the page is read-only", http.StatusMethodNotAllowed)
		return
	}
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", p.sources)
	// A failed write means that the client has left.
	if wantsJSON(r) {
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(p.Report(r.Context()))
		return
	}
	header.Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, p.html)
}

func wantsJSON(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return strings.EqualFold(r.URL.Query().Get("format"), "json") ||
		strings.Contains(accept, "application/json") && !strings.Contains(accept, "text/html")
}
