package fallback_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/fallback"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const presetKey = redistest.Namespace + ":~preset:List"

var (
	errBroken   = errors.New("broken")
	errNotFound = errors.New("not found")
)

type (
	method  = fallback.Method[[]string]
	sources = fallback.Sources[[]string]
)

func newMethod(t *testing.T, kit *rediskit.Kit) *method {
	t.Helper()
	m, err := fallback.New[[]string](kit, "List", fallback.Config{Preset: true, OK: func(err error) bool { return errors.Is(err, errNotFound) }})
	must(t, err)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func answering(err error) func(context.Context) ([]string, error) {
	return func(context.Context) ([]string, error) { return []string{"inner"}, err }
}

// served makes a call that ends with cause. Each source's value is its name.
func served(ctx context.Context, m *method, cause error, s sources) (rediskit.Source, error) {
	ctx, trace := rediskit.Trace(ctx)
	got, err := m.Call(ctx, answering(cause), s)
	if err == nil && !slices.Equal(got, []string{trace.Source().String()}) {
		err = fmt.Errorf("got %q from %v", got, trace.Source())
	}
	got[0] = "changed by its caller"
	return trace.Source(), err
}

func wantSource(t *testing.T, m *method, cause error, s sources, want rediskit.Source) {
	t.Helper()
	if got, err := served(t.Context(), m, cause, s); got != want || err != nil {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func all(hasStale bool) sources {
	return sources{
		Stale: func(context.Context) ([]string, bool) { return []string{"stale"}, hasStale },
		Func:  func(context.Context, error) ([]string, error) { return []string{"func"}, nil },
	}
}

func testOrder(t *testing.T, s *redistest.Server) {
	kit := s.Kit()
	m, admin := newMethod(t, kit), newMethod(t, s.Kit())
	must(t, admin.Set(t.Context(), []string{"preset"}))
	wantSource(t, m, nil, all(true), rediskit.SourceInner)
	for _, cause := range []error{errBroken, breaker.ErrOpen, context.DeadlineExceeded} {
		wantSource(t, m, cause, all(true), rediskit.SourceStale)
		wantSource(t, m, cause, all(false), rediskit.SourcePreset)
	}
	must(t, admin.Clear(t.Context()))
	wantSource(t, m, errBroken, all(false), rediskit.SourceFunc)
	if _, err := served(t.Context(), m, errBroken, sources{}); err != errBroken { //nolint:errorlint // it is passed on as it is
		t.Errorf("with nothing to fall back on: got %v", err)
	}
	if n := redistest.Events(kit, "fallback.preset"); n != 3 {
		t.Errorf("%d reports of the preset", n)
	}
}

func TestOrder(t *testing.T) {
	t.Parallel()
	redistest.Each(t, testOrder)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	testOrder(t, redistest.Cluster(t))
}

func TestWhatIsNoFailure(t *testing.T) {
	t.Parallel()
	m := newMethod(t, redistest.Embedded(t).Kit())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for cause, ctx := range map[error]context.Context{errNotFound: t.Context(), sql.ErrNoRows: t.Context(), errBroken: cancelled} {
		if _, err := served(ctx, m, fmt.Errorf("list: %w", cause), all(true)); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestFailingFunctionKeepsBothErrors(t *testing.T) {
	t.Parallel()
	m := newMethod(t, redistest.Embedded(t).Kit())
	_, err := served(t.Context(), m, breaker.ErrOpen, sources{Func: func(context.Context, error) ([]string, error) { return []string{""}, errBroken }})
	if !errors.Is(err, breaker.ErrOpen) || !errors.Is(err, errBroken) {
		t.Errorf("got %v", err)
	}
}

func TestPresetServesWithoutARoundTripIfItMust(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	must(t, newMethod(t, s.Kit()).Set(t.Context(), []string{"preset"}))
	m := newMethod(t, s.Kit())
	expired, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	redistest.Eventually(t, "a caller whose time is up gets the preset", func() bool {
		source, _ := served(expired, m, context.DeadlineExceeded, sources{})
		return source == rediskit.SourcePreset
	})

	s.Kill()
	wantSource(t, m, errBroken, all(false), rediskit.SourcePreset)
	if err := m.Set(t.Context(), nil); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("Set: got %v", err)
	}
	wantSource(t, m, errBroken, all(false), rediskit.SourcePreset)
}

// A preset outlives a release, so this one must always be read.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	kit, client := s.Kit(), s.Client()
	m := newMethod(t, kit)
	must(t, m.Set(t.Context(), []string{"preset"}))
	if got := client.Get(t.Context(), presetKey).Val(); got != `1 ["preset"]` {
		t.Errorf("got %q", got)
	}
	for _, junk := range []string{`2 ["preset"]`, `1 ["preset",7]`} {
		client.Set(t.Context(), presetKey, junk, 0)
		wantSource(t, m, errBroken, all(false), rediskit.SourceFunc)
	}
	if n := redistest.Events(kit, "fallback.corrupt"); n != 2 {
		t.Errorf("%d reports", n)
	}
	if err := m.Set(t.Context(), []string{strings.Repeat("x", 8<<20)}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("a huge preset: got %v", err)
	}
}

func TestSuccessAllocatesNothing(t *testing.T) {
	m, items := newMethod(t, redistest.Embedded(t).Kit()), []string{"inner"}
	if n := testing.AllocsPerRun(10000, func() {
		_, _ = m.Call(t.Context(), func(context.Context) ([]string, error) { return items, nil }, sources{
			Func: func(context.Context, error) ([]string, error) { return items, nil },
		})
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
