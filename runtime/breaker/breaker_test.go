package breaker_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errBroken }

func TestSuccessesAndRefusalsMakeNoRoundTrip(t *testing.T) {
	t.Parallel()
	client := redistest.Embedded(t).Client()
	trips := redistest.CountTrips(client)
	b := newBreaker(t, redistest.Kit(t, client), breaker.Config{Window: 100 * time.Millisecond, Open: forever})
	redistest.Eventually(t, "the subscription stands", b.Listening)
	repeat(t, b, 1, nil)
	before := trips.Load()
	for range 30 { // over several windows
		repeat(t, b, 1000, nil)
		time.Sleep(10 * time.Millisecond)
	}
	if before == 0 || trips.Load() != before {
		t.Errorf("%d round trips for the first call, %d for the rest", before, trips.Load()-before)
	}

	if err := b.ForceOpen(t.Context(), "", forever); err != nil {
		t.Fatal(err)
	}
	before = trips.Load()
	for range 1000 {
		wantRefusal(t, b)
	}
	if n := trips.Load() - before; n > 2 { // it answers its own message, with a script that is not loaded yet
		t.Errorf("%d round trips for refusals", n)
	}
}

func TestLocalScopeNeverUsesRedis(t *testing.T) {
	t.Parallel()
	client := redistest.Embedded(t).Client()
	trips := redistest.CountTrips(client)
	b := newBreaker(t, redistest.Kit(t, client), breaker.Config{Failures: 1, Open: moment, Scope: breaker.Local})
	repeat(t, b, 1, errBroken)
	awaitProbe(t.Context(), t, b).finish(nil)
	if trips.Load() != 0 {
		t.Errorf("%d round trips", trips.Load())
	}
}

func TestClosedBreakerAllocatesNothing(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	for mode, cfg := range map[string]breaker.Config{"ratio": {}, "consecutive": {Failures: 5}, "slow": {Slow: forever}} {
		b, err := breaker.New(kit, mode, cfg)
		if err != nil {
			t.Fatal(err)
		}
		for _, by := range []string{"", "host"} {
			if n := testing.AllocsPerRun(10000, func() { _ = b.Do(t.Context(), by, succeed) }); n != 0 {
				t.Errorf("%s, by %q: %v allocations", mode, by, n)
			}
		}
	}
}

func TestEachValueOfByHasItsOwnState(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 5000)
	values := []string{"", "a", "a:b", "a%3Ab", "{a}", "*", "\xff\x00 \n", long + "1", long + "2"}
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		all := fleet(t, s, 2, breaker.Config{Failures: 1, Open: forever})
		for _, by := range values {
			if err := errors.Join(all[0].Do(t.Context(), by, succeed), all[1].Do(t.Context(), by, succeed)); err != nil {
				t.Fatalf("by %.20q: %v", by, err)
			}
			_ = all[0].Do(t.Context(), by, fail)
			redistest.Eventually(t, "the other instance refuses", func() bool {
				return errors.Is(all[1].Do(t.Context(), by, succeed), breaker.ErrOpen)
			})
		}
	})
}

func TestManyValuesOfByLeaveMemoryBounded(t *testing.T) {
	scope, values := breaker.Local, 60_000
	if redistest.Long() {
		scope, values = breaker.Shared, 1_000_000
	}
	b := newBreaker(t, redistest.Real(t).Kit(), breaker.Config{Scope: scope})
	before := heap()
	var callers sync.WaitGroup
	for first := range 64 {
		callers.Go(func() {
			for i := first; i < values; i += 64 {
				_ = b.Do(t.Context(), strconv.Itoa(i), succeed)
			}
		})
	}
	callers.Wait()
	n, grown := b.Circuits(), heap()-before
	if t.Logf("%d states in %d MiB", n, grown>>20); n > breaker.MaxCircuits || grown > 32<<20 {
		t.Fail()
	}
	runtime.KeepAlive(b)
}

func heap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Instances of two releases share these keys and fields.
func TestKeyLayoutAndExpiry(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		ctx, client := t.Context(), s.Client()
		b := fleet(t, s, 1, breaker.Config{Min: 2, Window: forever, Open: forever})[0]
		_ = errors.Join(b.Do(ctx, "healthy", succeed), b.Do(ctx, "a b", fail), b.ForceClosed(ctx, "held", forever))
		halfOpen(t, b)
		probe := hold(ctx, b)
		defer probe.finish(nil)

		got := map[string]string{}
		for _, k := range client.Keys(ctx, "*").Val() {
			var initials []string
			for _, field := range client.HKeys(ctx, k).Val() {
				if field[0] == 'p' || field[0] == 'f' {
					field = field[:1]
				}
				initials = append(initials, field)
			}
			slices.Sort(initials)
			got[k] = strings.Join(initials, " ")
		}
		want := map[string]string{"test:~breaker:db": "epoch open p until", "test:~breaker:db:a%20b": "f", "test:~breaker:db:held": "epoch until"}
		if !maps.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		if keys := redistest.KeysWithoutExpiry(t, client); len(keys) > 0 {
			t.Errorf("%q never expire", keys)
		}
	})
}

func TestForcing(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		cfg := breaker.Config{Failures: 1, Open: forever}
		all := fleet(t, s, 2, cfg)
		force := func(err error, want breaker.State) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			wantState(t, all[0], want)
			awaitState(t, want, all[1])
		}
		force(all[0].ForceOpen(t.Context(), "", forever), breaker.Open)
		force(all[0].ForceClosed(t.Context(), "", forever), breaker.Closed)
		for _, b := range append(all, newBreaker(t, s.Kit(), cfg)) {
			repeat(t, b, 5, errBroken)
		}
		force(all[0].ForceClosed(t.Context(), "", 0), breaker.Closed)
		repeat(t, all[0], 1, errBroken)
		wantRefusal(t, all[0])
		if all[0].ForceOpen(t.Context(), "", 0) == nil || all[0].ForceClosed(t.Context(), "", -1) == nil {
			t.Error("an impossible time was accepted")
		}
	})
}

func TestEveryInstanceHearsOfChangesInOrder(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		changes := make(chan breaker.Change, 10)
		var listener *breaker.Breaker
		listener = newBreaker(t, s.Kit(), breaker.Config{OnChange: func(c breaker.Change) {
			changes <- c
			stateOf(t, listener) // no lock is held
			panic("and a panic stops nothing")
		}})
		wantState(t, listener, breaker.Closed)
		expect := func(from, to breaker.State) {
			t.Helper()
			if got := redistest.Receive(t, changes); got != (breaker.Change{Name: name, From: from, To: to}) {
				t.Fatalf("got %+v, want %v to %v", got, from, to)
			}
		}
		b := newBreaker(t, s.Kit(), breaker.Config{Failures: 1, Open: time.Second}) // other settings, as in a deploy
		repeat(t, b, 1, errBroken)
		expect(breaker.Closed, breaker.Open)
		expect(breaker.Open, breaker.HalfOpen)
		awaitProbe(t.Context(), t, b).finish(nil)
		expect(breaker.HalfOpen, breaker.Closed)
	})
}

// shipper is a log that is sent on through the breaker which it hears of.
type shipper func()

func (s shipper) Write(p []byte) (int, error) {
	s()
	return len(p), nil
}

func TestLogMayCallThroughTheBreaker(t *testing.T) {
	t.Parallel()
	var b *breaker.Breaker
	shipped := make(chan error, 1)
	log := slog.New(slog.NewTextHandler(shipper(func() { shipped <- callWith(b, nil) }), nil))
	b = newBreaker(t, redistest.Embedded(t).Kit(rediskit.WithLogger(log)), breaker.Config{Failures: 1, Open: forever})
	go func() { _ = callWith(b, errBroken) }()
	if err := redistest.Receive(t, shipped); !errors.Is(err, breaker.ErrOpen) {
		t.Errorf("got %v", err)
	}
}

func TestOneNameOnOneKitIsOneBreaker(t *testing.T) {
	t.Parallel()
	kit, cfg := redistest.Embedded(t).Kit(), breaker.Config{Failures: 2, Open: forever, Scope: breaker.Local}
	first, second := newBreaker(t, kit, cfg), newBreaker(t, kit, cfg)
	repeat(t, first, 1, errBroken)
	repeat(t, second, 1, errBroken)
	wantRefusal(t, first)
	cfg.Failures = 3
	if _, err := breaker.New(kit, name, cfg); err == nil || !strings.Contains(err.Error(), "failures=2") {
		t.Errorf("other settings: got %v", err)
	}
}

func TestImpossibleConfig(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	for want, cfg := range map[string]breaker.Config{
		"Ratio is 50":    {Ratio: 50},
		"Ratio is -0.1":  {Ratio: -0.1},
		"Ratio is NaN":   {Ratio: math.NaN()},
		"Min is -1":      {Min: -1},
		"Failures is -1": {Failures: -1},
		"Probes is 1001": {Probes: 1001},
		"Window is 10ns": {Window: 10},
		"Open is -1s":    {Open: -time.Second},
		"Slow is 5ns":    {Slow: 5},
		"Timeout is -1s": {Timeout: -time.Second},
		"Scope is 9":     {Scope: 9},
	} {
		if _, err := breaker.New(kit, name, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
