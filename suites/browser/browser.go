// Package browser drives a headless Chromium against a test's own loopback servers.
package browser

import (
	"context"
	"net/http/httptest"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// patience bounds a whole test, on a busy machine too.
const patience = 3 * time.Minute

// Browser is one tab of a Chromium with an empty profile. Its methods fail the test on any error.
type Browser struct {
	// Context is for chromedp's own functions.
	Context context.Context

	t testing.TB
}

// Start starts a browser that closes when the test ends, or skips the test if there is none.
//
// Every name under .test leads to 127.0.0.1 and no other name resolves.
// Certificates are not checked, so that httptest's TLS servers work.
func Start(t testing.TB) *Browser {
	t.Helper()
	redistest.Require(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.IgnoreCertErrors,
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
	)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return &Browser{Context: ctx, t: t}
}

// URL returns the server's address under a host name that ends in .test.
func URL(server *httptest.Server, host string) string {
	u, _ := url.Parse(server.URL) // httptest wrote it
	return u.Scheme + "://" + host + ":" + u.Port()
}

// Open loads a page and returns its text.
func (b *Browser) Open(url string) string {
	b.t.Helper()
	return b.load(chromedp.Navigate(url))
}

// Type types text into the element that the CSS selector picks.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	Run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Follow clicks a link or a form's button, and returns the text of the page that it leads to.
func (b *Browser) Follow(selector string) string {
	b.t.Helper()
	return b.load(chromedp.Click(chromedp.CSS(selector)))
}

func (b *Browser) load(step chromedp.Action[chromedp.Void]) string {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.Context, step); err != nil {
		b.t.Fatal(err)
	}
	return b.Eval("document.body.innerText.trim()")
}

// Eval returns the string that a JavaScript expression gives on the current page.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	return Run(b, chromedp.Evaluate[string](expression))
}

// Run returns the result of any chromedp action.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.Context, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}
