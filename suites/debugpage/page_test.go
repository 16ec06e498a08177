package debugpage_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/debugpage"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/suites/browser"
)

var screenshot = flag.String("screenshot", "", "write the manual's picture of the page to this file")

// tab is a browser that shows a Kit's page.
type tab struct {
	*browser.Browser
	t      *testing.T
	server *httptest.Server
}

func open(t *testing.T, b *browser.Browser, kit *rediskit.Kit) tab {
	mux := http.NewServeMux()
	mux.Handle("/debug/rediskit", debugpage.New(kit, debugpage.WithErrorTexts()))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	b.Open(browser.URL(server, "admin.test") + "/debug/rediskit")
	return tab{b, t, server}
}

func (p tab) await(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); p.Eval("String(Boolean("+condition+"))") != "true"; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("never true: %s\nThe page says:\n%s", condition, p.Eval("document.body.innerText"))
		}
	}
}

// awaitRow waits for a row that holds all the texts, in the section with this title.
func (p tab) awaitRow(title string, texts ...string) {
	p.t.Helper()
	conditions := []string{fmt.Sprintf("row.closest('section').firstChild.textContent === %q", title)}
	for _, text := range texts {
		conditions = append(conditions, fmt.Sprintf("row.textContent.includes(%q)", text))
	}
	p.await("[...document.querySelectorAll('tbody tr')].some((row) => " + strings.Join(conditions, " && ") + ")")
}

func (p tab) awaitCharts(points int) {
	p.t.Helper()
	p.await(fmt.Sprintf("[...document.querySelectorAll('#methods path')].some((path) => path.getAttribute('d').split('L').length >= %d)", points))
}

func TestThePageInABrowser(t *testing.T) {
	b := browser.Start(t)

	t.Run("it shows every part, and keeps up", func(t *testing.T) {
		kit := redistest.Real(t).Kit()
		page := open(t, b, kit)
		page.await("document.body.innerText.includes('no methods yet')")
		runShop(t, kit)
		page.awaitRow("Methods", "shop.Catalog.Get", "ttl=20s", "local hit", "miss", "%")
		page.awaitRow("Methods", "shop.Catalog.Review", "rate=20/s")
		page.awaitRow("Redis", "up")
		page.awaitRow("Breakers", "shop.Payments", "open")
		page.awaitRow("Write-behind queues", "shop.Views")
		page.awaitRow("Newest dead letters", "views_2027")
		page.awaitRow("Read-model feeds", "orders", "running")
		page.awaitRow("Instances", "users", "users-2.test:8080")
		page.awaitRow("Instances", "shop.Catalog.Review", "1 on this limiter")
		page.awaitRow("Events", "breaker.open", "a breaker opened")
		page.awaitCharts(2)
		if *screenshot != "" {
			browser.Run(b, chromedp.EmulateViewport(1360, 800))
			page.awaitCharts(25)
			if err := os.WriteFile(*screenshot, browser.Run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		page.await("getComputedStyle(document.querySelector('header')).display === 'flex'") // its own policy lets the style through
		page.await("performance.getEntriesByType('resource').every((r) => r.name.startsWith(location.href))")

		b.Type("#filter", " PAYMENTS")
		page.await("document.querySelectorAll('#methods tbody tr').length === 1")
		page.server.Close()
		page.await("document.querySelector('#status.bad')?.textContent.includes('does not answer')")
	})

	t.Run("text stays text", func(t *testing.T) {
		const markup = `</script><b id="injected">&amp;</b>`
		kit := redistest.Embedded(t).Kit()
		page := open(t, b, kit)
		must(breaker.New(kit, markup, breaker.Config{}))
		serve(t, kit, "users", strings.ReplaceAll(markup, " ", "/"))
		must(0, queue(kit, markup, markup, markup).Add(t.Context(), "key", order{}, keep))
		for _, title := range []string{"Methods", "Breakers", "Write-behind queues", "Newest dead letters", "Events"} {
			page.awaitRow(title, markup)
		}
		page.awaitRow("Instances", "&amp;</b>")
		page.await("document.querySelector('b') === null")
	})

	t.Run("it shows a server that refuses writes", func(t *testing.T) {
		page := open(t, b, redistest.Real(t, "--min-replicas-to-write", "1").Kit())
		page.awaitRow("Redis", "read-only")
		page.awaitRow("Events", "redis.readonly", "NOREPLICAS")
	})

	t.Run("it shows an outage", func(t *testing.T) {
		server := must(embedded.Start())
		kit := redistest.Kit(t, redistest.Dial(t, server.Addr()), rediskit.WithTimeout(time.Second))
		queue(kit, "shop.Views", "Add", "")
		page := open(t, b, kit)
		page.awaitRow("Redis", "up")
		server.Close()
		page.awaitRow("Redis", "down")
		page.awaitRow("Write-behind queues", "unknown")
	})
}
