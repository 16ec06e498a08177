package debugpage_test

import (
	"context"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/debugpage"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
)

// BenchmarkCounting times the calls that make no round trip, without and with the page.
func BenchmarkCounting(b *testing.B) {
	ctx, kit, config := context.Background(), embedded.Kit(b), cache.DefaultConfig()
	config.Local = time.Minute
	names := must(cache.NewComparable(kit, cache.Spec[int, string]{Keys: cache.Keys[int]{Name: "Get", Key: key.Int[int]}, Codec: codec.String()}, config))
	bank := must(breaker.New(kit, "bank", breaker.Config{}))
	logins := must(ratelimit.New(kit, "login", ratelimit.Config{Rate: ratelimit.Rate{Count: 1, Per: time.Hour}}))
	load, pay := func(context.Context, int) (string, error) { return "ada", nil }, func(context.Context) error { return nil }
	for _, path := range []struct {
		name string
		call func()
	}{
		{"local hit", func() { _, _ = names.Get(ctx, 1, load) }},
		{"closed breaker", func() { _ = bank.Do(ctx, "", pay) }},
		{"local refusal", func() { _ = logins.Take(ctx, "") }},
	} {
		measure := func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				path.call()
			}
		}
		b.Run(path.name+"/unobserved", measure)
		page := debugpage.New(kit)
		b.Run(path.name+"/counted", measure)
		page.Close()
	}
}
