package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

func TestAScrapeHasTheMetrics(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, listener, "") }()
	defer func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()

	var scraped string
	for _, series := range []string{
		`rediskit_call_duration_seconds_count\{rediskit_action="get",rediskit_layer="cache",rediskit_name="[^"]*Catalog.Name",rediskit_namespace="shop",rediskit_outcome="miss"\} [1-9]`,
		`rediskit_call_duration_seconds_count\{.*outcome="local_hit"\} [1-9]`,
		`rediskit_call_duration_seconds_bucket\{rediskit_action="load".*le="10"\} [1-9]`,
		`rediskit_call_duration_seconds_count\{.*Catalog.Review.*outcome="refused"\} [1-9]`,
		`rediskit_breaker_state\{.*state="closed"\} 1`,
		`rediskit_node_up\{.*\} 1`,
		`rediskit_node_outages_total\{.*\} 0`,
		`rediskit_node_round_trip_seconds\{.*\} \d`,
		`rediskit_pool_connections\{.*state="idle"\} [1-9]`,
	} {
		line := regexp.MustCompile("(?m)^" + series)
		redistest.Eventually(t, "a scrape has "+series, func() bool {
			scraped = get(t, listener, "/metrics")
			return line.MatchString(scraped)
		})
	}
	if strings.Contains(scraped, "customer-") {
		t.Errorf("a customer is named in\n%s", scraped)
	}
	if page := get(t, listener, "/debug/rediskit?format=json"); !strings.Contains(page, `"policy":"rate=5/m `) {
		t.Errorf("the debug page lacks the limit: %s", page)
	}
}

func get(t *testing.T, listener net.Listener, path string) string {
	t.Helper()
	response, err := http.Get("http://" + listener.Addr().String() + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s, %v: %s", response.Status, err, body)
	}
	return string(body)
}
