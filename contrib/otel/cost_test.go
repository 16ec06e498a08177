package otel_test

import (
	"context"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/rediskitgen/rediskit/contrib/otel"
	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// exports are the ways to watch a Kit, and the allocations that each may add to a call.
var exports = []struct {
	name   string
	attach func(*rediskit.Kit)
	allocs float64
}{
	{"unobserved", func(*rediskit.Kit) {}, 0},
	{"metrics", func(kit *rediskit.Kit) { metered(kit) }, 1},
	{"metrics and unsampled spans", traced(trace.NeverSample()), 6},
	{"metrics and sampled spans", traced(trace.AlwaysSample()), 12}, // with room for the SDK under the race detector
}

func traced(sampler trace.Sampler) func(*rediskit.Kit) {
	return func(kit *rediskit.Kit) {
		meters := metric.NewMeterProvider(metric.WithReader(metric.NewManualReader()))
		must(otel.Instrument(kit, otel.WithMeterProvider(meters), otel.WithTracerProvider(trace.NewTracerProvider(trace.WithSampler(sampler)))))
	}
}

// localHit returns the cheapest call that there is, in which the observer's part shows most.
func localHit(t testing.TB, attach func(*rediskit.Kit)) func() {
	kit, config := embedded.Kit(t), cache.DefaultConfig()
	attach(kit)
	config.Local = time.Minute
	m := must(cache.NewComparable(kit, cache.Spec[int, string]{Keys: cache.Keys[int]{Name: "Get", Key: key.Int[int]}, Codec: codec.String()}, config))
	load := func(context.Context, int) (string, error) { return "ada", nil }
	return func() { must(m.Get(context.Background(), 1, load)) }
}

func TestAllocationsOfALocalHit(t *testing.T) {
	for _, export := range exports {
		hit := localHit(t, export.attach)
		redistest.Eventually(t, "few allocations with "+export.name, func() bool { return testing.AllocsPerRun(1000, hit) <= export.allocs })
	}
}

func BenchmarkLocalHit(b *testing.B) {
	for _, export := range exports {
		b.Run(export.name, func(b *testing.B) {
			hit := localHit(b, export.attach)
			hit()
			b.ReportAllocs()
			for b.Loop() {
				hit()
			}
		})
	}
}
