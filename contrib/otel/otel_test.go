package otel_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/rediskitgen/rediskit/contrib/otel"
	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

var errPrivate = errors.New("private error")

type row struct{ ID int64 }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func metered(kit *rediskit.Kit) (reader *metric.ManualReader, stop func() error) {
	reader = metric.NewManualReader()
	return reader, must(otel.Instrument(kit, otel.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(reader))), otel.WithTracerProvider(nil)))
}

// collect returns each series under its metric's name and the values of its attributes. A histogram gives its count.
func collect(t *testing.T, reader metric.Reader) map[string]float64 {
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			put := func(attributes attribute.Set, value float64) {
				id := []string{strings.TrimPrefix(m.Name, "rediskit.")}
				for _, a := range attributes.ToSlice() {
					id = append(id, a.Value.AsString())
				}
				series[strings.Join(id, " ")] = value
			}
			var points []metricdata.DataPoint[float64]
			switch data := m.Data.(type) {
			case metricdata.Gauge[float64]:
				points = data.DataPoints
			case metricdata.Sum[float64]:
				points = data.DataPoints
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					put(p.Attributes, float64(p.Count))
				}
			}
			for _, p := range points {
				put(p.Attributes, p.Value)
			}
		}
	}
	return series
}

func expect(t *testing.T, series, want map[string]float64) {
	t.Helper()
	for id, value := range want {
		if got, ok := series[id]; !ok || got != value {
			t.Errorf("%s is %v, want %v, in %v", id, got, value, series)
		}
	}
}

func names(kit *rediskit.Kit) *cache.Method[string, string] {
	return must(cache.New(kit, cache.Spec[string, string]{Keys: cache.Keys[string]{Name: "Get", Key: key.String[string]}, Codec: codec.String()}, cache.DefaultConfig()))
}

func TestSeriesDoNotGrowWithUsersData(t *testing.T) {
	ctx, kit := t.Context(), embedded.Kit(t)
	reader, stop := metered(kit)
	m := names(kit)
	limit := must(ratelimit.New(kit, "login", ratelimit.Config{Rate: ratelimit.Rate{Count: 1, Per: time.Hour}}))
	bank := must(breaker.New(kit, "bank", breaker.Config{Failures: 1, Open: time.Hour, Scope: breaker.Local}))
	for i := range 100 {
		user := fmt.Sprint("private", i/2)
		must(m.Get(ctx, user, func(context.Context, string) (string, error) { return "private", nil }))
		_ = limit.Take(ctx, user)
		_ = bank.Do(ctx, user, func(context.Context) error { return errPrivate })
	}
	series := collect(t, reader)
	expect(t, series, map[string]float64{
		"call.duration get cache Get test miss":           50,
		"call.duration get cache Get test redis_hit":      50,
		"call.duration load cache Get test ok":            50,
		"call.duration take ratelimit login test refused": 50,
		"call.duration call breaker bank test error":      50,
		"call.duration call breaker bank test refused":    50,
		"breaker.open_parts bank test":                    50,
		"breaker.state bank test closed":                  1,
		"breaker.state bank test open":                    0,
		"events breaker.open bank test":                   50,
		"ratelimit.instances login test":                  1,
		"node.read_only redis test":                       0,
		"node.up redis test":                              1,
	})
	if text := fmt.Sprint(series); len(series) > 30 || strings.Contains(text, "private") {
		t.Errorf("%d series: %s", len(series), text)
	}

	if err := errors.Join(stop(), stop()); err != nil {
		t.Fatal(err)
	}
	_ = limit.Take(ctx, "private0")
	expect(t, collect(t, reader), map[string]float64{"call.duration take ratelimit login test refused": 50})
}

func TestQueuesFeedsAndServices(t *testing.T) {
	ctx, kit := t.Context(), embedded.Kit(t)
	reader, _ := metered(kit)
	apply := func(context.Context, row) error { return nil }
	audit := must(writebehind.NewMethod(must(writebehind.Open(kit, "audit")), "Log", writebehind.Config{}, writebehind.Handler[row]{Apply: apply}))
	model := must(readmodel.New(kit, "rows", readmodel.Config{}, readmodel.Schema[int64, row]{
		Columns: []readmodel.Column[row]{readmodel.Field("id", readmodel.Int, func(r *row) *int64 { return &r.ID })},
		Key:     []string{"id"}, SetKey: func(r *row, id int64) { r.ID = id },
	}))
	if err := errors.Join(audit.Add(ctx, "k", row{}, apply), model.Rebuild(ctx, func(yield func(row, error) bool) { yield(row{1}, nil) })); err != nil {
		t.Fatal(err)
	}
	must(discovery.Register(ctx, kit, discovery.Instance{Service: "users", Addr: "users.test:80"}))
	must(must(discovery.Watch(kit, "users")).Instances(ctx))

	series := collect(t, reader)
	expect(t, series, map[string]float64{
		"queue.depth audit test": 1, "queue.dead_letters audit test": 0, "feed.ready rows test": 1, "service.instances users test": 1,
	})
	if _, ok := series["feed.lag rows test"]; !ok || series["pool.connections test idle"]+series["pool.connections test used"] == 0 {
		t.Errorf("no lag or no connection in %v", series)
	}
	audit.Start()
}

func TestAQueueThatCannotBeReadIsNotEmpty(t *testing.T) {
	server := must(embedded.Start())
	kit := redistest.Kit(t, redistest.Dial(t, server.Addr()), rediskit.WithTimeout(100*time.Millisecond))
	reader, _ := metered(kit)
	must(writebehind.Open(kit, "audit"))
	server.Close()
	series := collect(t, reader)
	expect(t, series, map[string]float64{"node.up redis " + redistest.Namespace: 0})
	if text := fmt.Sprint(series); strings.Contains(text, "queue.") {
		t.Error(text)
	}
}

func TestSpansNestAndHoldNoUsersData(t *testing.T) {
	kit, recorder := embedded.Kit(t, rediskit.WithLogger(slog.New(slog.DiscardHandler))), tracetest.NewSpanRecorder()
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(recorder))
	must(otel.Instrument(kit, otel.WithTracerProvider(provider)))
	bank, tracer := must(breaker.New(kit, "bank", breaker.Config{Timeout: time.Hour})), provider.Tracer("test")

	ctx, request := tracer.Start(t.Context(), "request")
	_, _ = names(kit).Get(ctx, "private", func(ctx context.Context, _ string) (string, error) {
		return "", bank.Do(ctx, "private", func(ctx context.Context) error {
			_, query := tracer.Start(ctx, "query")
			query.End()
			return errPrivate
		})
	})
	request.End()

	spans := recorder.Ended()
	var got []string
	for i, span := range spans[:len(spans)-1] {
		got = append(got, span.Name())
		if span.Parent().SpanID() != spans[i+1].SpanContext().SpanID() {
			t.Errorf("%s is not inside %s", span.Name(), spans[i+1].Name())
		}
		attributes := attribute.NewSet(span.Attributes()...)
		text := fmt.Sprint(span.Status(), span.Events(), attributes.Encoded(attribute.DefaultEncoder()))
		if i > 0 && (span.Status().Code != codes.Error || !strings.Contains(text, "rediskit.outcome=error") || strings.Contains(text, "private")) {
			t.Errorf("%s: %s", span.Name(), text)
		}
	}
	if want := []string{"query", "breaker call bank", "cache load Get", "cache get Get"}; !slices.Equal(got, want) {
		t.Errorf("spans %q, want %q", got, want)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/observability.md")))
	metrics := regexp.MustCompile(`m\.(?:gauge|counter)\("(.+?)"`).FindAllSubmatch(must(os.ReadFile("gauges.go")), -1)
	if len(metrics) == 0 {
		t.Fatal("no metric was found")
	}
	for _, m := range metrics {
		if !strings.Contains(manual, "`"+string(m[1])+"`") {
			t.Errorf("docs/observability.md lacks %s", m[1])
		}
	}
}

func TestBadArguments(t *testing.T) {
	if _, err := otel.Instrument(nil); err == nil {
		t.Error("a nil Kit is accepted")
	}
	if _, err := otel.Instrument(embedded.Kit(t), otel.WithMeterProvider(nil)); err == nil {
		t.Error("a nil MeterProvider is accepted")
	}
}
