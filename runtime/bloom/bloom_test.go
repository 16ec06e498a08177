package bloom_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/bloom"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const prefix = "test:~bloom:{1:users}:"

// roomy is so large for these tests that no absent key gets through.
var roomy = bloom.Config{N: 10_000, FP: 1e-6}

func filter(t testing.TB, kit *rediskit.Kit, cfg bloom.Config) *bloom.Filter[int] {
	t.Helper()
	f, err := bloom.New(kit, "users", cfg, key.Int[int])
	must(t, err)
	return f
}

func built(t testing.TB, kit *rediskit.Kit, n int) *bloom.Filter[int] {
	t.Helper()
	f := filter(t, kit, roomy)
	must(t, f.Rebuild(t.Context(), below(n)))
	return f
}

func below(n int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; i < n && yield(i, nil); i++ {
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(ctx context.Context, f *bloom.Filter[int], keys []int, inner func(context.Context) error) error {
	_, err := bloom.Write(ctx, f, keys, func(ctx context.Context) (int, error) { return 0, inner(ctx) })
	return err
}

func writeUnknown(ctx context.Context, f *bloom.Filter[int], inner func(context.Context) ([]int, error)) error {
	_, err := bloom.WriteUnknown(ctx, f, slices.Clone, inner)
	return err
}

func possible(ctx context.Context, f *bloom.Filter[int], keys []int) []int {
	return bloom.Possible(ctx, f, keys, func(k int) int { return k })
}

func succeed(context.Context) error { return nil }

func expectAbsent(t *testing.T, f *bloom.Filter[int], k int, want bool) {
	t.Helper()
	if got := f.Absent(t.Context(), k); got != want {
		t.Errorf("Absent(%d) = %v, want %v", k, got, want)
	}
}

func buildAddAndRead(t *testing.T, server *redistest.Server) {
	writer, reader := filter(t, server.Kit(), roomy), filter(t, server.Kit(), roomy)
	expectAbsent(t, reader, 500, false) // unbuilt
	must(t, writer.Rebuild(t.Context(), below(100)))
	must(t, write(t.Context(), writer, []int{200, 201}, succeed))
	must(t, writeUnknown(t.Context(), writer, func(context.Context) ([]int, error) { return []int{300}, nil }))
	expectAbsent(t, reader, 500, true)
	want := []int{0, 99, 200, 201, 300}
	if got := possible(t.Context(), reader, []int{0, 99, 100, 200, 201, 202, 300}); !slices.Equal(got, want) {
		t.Errorf("Possible = %v, want %v", got, want)
	}
}

func TestBuildAddAndRead(t *testing.T) { t.Parallel(); redistest.Each(t, buildAddAndRead) }
func TestCluster(t *testing.T)         { t.Parallel(); buildAddAndRead(t, redistest.Cluster(t)) }

func TestRatesAndMemory(t *testing.T) {
	t.Parallel()
	configs := []bloom.Config{{N: 50_000, FP: 0.01}, {N: 2000, FP: 0.001}, {N: 20_000, FP: 0.2}}
	if redistest.Long() {
		configs = []bloom.Config{{N: 1_000_000, FP: 0.01}, {N: 1_000_000, FP: 0.001}}
	}
	for _, cfg := range configs {
		server, n := redistest.Real(t), int(cfg.N)
		must(t, filter(t, server.Kit(), cfg).Rebuild(t.Context(), below(n)))
		kit := server.Kit()
		passing := func(from, count int) (total int) {
			f, keys := filter(t, kit, cfg), make([]int, 1000)
			for next := from; next < from+count; next += len(keys) {
				for i := range keys {
					keys[i] = next + i
				}
				total += len(possible(t.Context(), f, keys))
			}
			return total
		}
		hidden, tries := n-passing(0, n), max(n, 100_000)
		rate := float64(passing(n, tries)) / float64(tries)
		var memory int64
		client := server.Client()
		for _, name := range client.Keys(t.Context(), "*").Val() {
			memory += client.MemoryUsage(t.Context(), name).Val()
		}
		optimum := -float64(n) * math.Log(cfg.FP) / math.Ln2 / math.Ln2 / 8
		t.Logf("%+v: %d hidden, rate %.5f, %d bytes, %.2f of the optimum", cfg, hidden, rate, memory, float64(memory)/optimum)
		if hidden > 0 || rate > 1.5*cfg.FP || float64(memory) > 1.5*optimum {
			t.Error("outside the bounds")
		}
	}
}

func TestALostPartLetsEverythingThrough(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		for _, part := range []string{"state", "bitmap", "intents"} {
			kit := server.Kit()
			f := built(t, kit, 100)
			expectAbsent(t, f, 500, true)
			must(t, server.Client().Del(t.Context(), prefix+part).Err())
			expectAbsent(t, f, 500, false)
			// Writes must not make it look whole again.
			must(t, writeUnknown(t.Context(), f, func(context.Context) ([]int, error) { return []int{300}, nil }))
			expectAbsent(t, f, 500, false)
			if redistest.Events(kit, "bloom.off") != 2 {
				t.Errorf("without %s: events %v", part, kit.Events())
			}
		}
	})
}

func TestARestartFromAnOldSnapshotHidesNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	f := built(t, server.Kit(), 100)
	must(t, server.Client().Save(t.Context()).Err())
	must(t, write(t.Context(), f, []int{200}, succeed))
	server.Kill()
	expectAbsent(t, f, 500, false)
	must(t, server.Start())
	f = filter(t, server.Kit(), roomy)
	expectAbsent(t, f, 200, false)
	must(t, f.Rebuild(t.Context(), below(201)))
	expectAbsent(t, f, 500, true)
}

func TestTransactionsAndBypassSkipTheFilter(t *testing.T) {
	t.Parallel()
	f := built(t, embedded.Kit(t), 1)
	for _, ctx := range []context.Context{rediskit.InTransaction(t.Context()), call.With(t.Context(), func(i *call.Info) { i.Bypass = true })} {
		if f.Absent(ctx, 5) || len(possible(ctx, f, []int{5})) != 1 {
			t.Error("the filter was used")
		}
	}
}

func TestAKeyThatPassedCostsNothingMore(t *testing.T) {
	client := redistest.Real(t).Client()
	trips := redistest.CountTrips(client)
	f := built(t, redistest.Kit(t, client), 100)
	f.Absent(t.Context(), 7)
	before := trips.Load()
	if allocs := testing.AllocsPerRun(1000, func() { f.Absent(t.Context(), 7) }); allocs >= 1 || trips.Load() > before+1 {
		t.Errorf("%v allocations a call, %d round trips", allocs, trips.Load()-before)
	}
}

func TestStoredFormat(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		f, client := filter(t, server.Kit(), bloom.Config{N: 10, FP: 0.1}), server.Client()
		must(t, f.Rebuild(t.Context(), below(1)))
		must(t, write(t.Context(), f, []int{42}, succeed))
		var set []int
		for i, b := range []byte(client.Get(t.Context(), prefix+"bitmap").Val()) {
			for j := range 8 {
				if b&(0x80>>j) != 0 {
					set = append(set, 8*i+j)
				}
			}
		}
		keys := client.Keys(t.Context(), "*").Val()
		slices.Sort(keys)
		got := fmt.Sprint(set, client.HMGet(t.Context(), prefix+"state", "bits", "probes").Val(), strings.ReplaceAll(fmt.Sprint(keys), prefix, ""))
		if want := "[36 78 550 599 719 752] [1025 3][bitmap intents recent state]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestBadConfigs(t *testing.T) {
	t.Parallel()
	kit := embedded.Kit(t)
	for want, cfg := range map[string]bloom.Config{
		"N is 0": {FP: 0.1}, "FP is 0": {N: 1}, "FP is 1": {N: 1, FP: 1}, "FP is NaN": {N: 1, FP: math.NaN()}, "the limit is 128": {N: 1e9, FP: 0.01},
	} {
		if _, err := bloom.New(kit, "users", cfg, key.Int[int]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", cfg, err, want)
		}
	}
}

func TestAWriteIsRefusedWhenRedisIsDown(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	f := built(t, server.Kit(), 1)
	server.Kill()
	ran := false
	known := write(t.Context(), f, []int{5}, func(context.Context) error { ran = true; return nil })
	unknown := writeUnknown(t.Context(), f, func(context.Context) ([]int, error) { ran = true; return nil, nil })
	if ran || !errors.Is(known, rediskit.ErrUnavailable) || !errors.Is(unknown, rediskit.ErrUnavailable) {
		t.Errorf("ran: %v; errors: %v; %v", ran, known, unknown)
	}
}

func TestARingIsRefused(t *testing.T) {
	t.Parallel()
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": redistest.Embedded(t).Addr}})
	t.Cleanup(func() { _ = ring.Close() })
	if _, err := bloom.New(redistest.Kit(t, ring), "users", bloom.Config{N: 1, FP: 0.1}, key.Int[int]); err == nil || !strings.Contains(err.Error(), "Ring") {
		t.Errorf("got %v", err)
	}
}
