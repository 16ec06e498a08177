package idempotent_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const recordKey = redistest.Namespace + ":~request:Charge:order"

var (
	errDeclined = errors.New("the card was cancelled")
	order       = idempotent.Request{ID: "order", By: "ann", Args: []any{100}}
)

type (
	receipt struct{ Number int64 }
	method  = idempotent.Method[*receipt]
)

func newMethod(t testing.TB, kit *rediskit.Kit, cfg idempotent.Config) *method {
	t.Helper()
	cfg.Durability = idempotent.Memory
	m, err := idempotent.New[*receipt](kit, "Charge", cfg)
	must(t, err)
	return m
}

// bank numbers its charges.
type bank struct{ charges atomic.Int64 }

func (b *bank) charge(context.Context) (*receipt, error) { return &receipt{b.charges.Add(1)}, nil }

func failWith(err error) func(context.Context) (*receipt, error) {
	return func(context.Context) (*receipt, error) { return nil, err }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReceipt(t testing.TB, m *method, b *bank, number int64) {
	t.Helper()
	if got, err := m.Call(t.Context(), order, b.charge); err != nil || got.Number != number {
		t.Fatalf("got %v, %v; want receipt %d", got, err, number)
	}
}

// wantRefusal makes a call that must not run.
func wantRefusal(t testing.TB, m *method, req idempotent.Request, want error) {
	t.Helper()
	if _, err := m.Call(t.Context(), req, failWith(errors.New("it ran"))); !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantState(t testing.TB, m *method, want idempotent.State) idempotent.Status[*receipt] {
	t.Helper()
	status, err := m.Status(t.Context(), order.ID)
	if err != nil || status.State != want {
		t.Fatalf("got %+v, %v; want %v", status, err, want)
	}
	return status
}

func awaitState(t testing.TB, m *method, want idempotent.State) {
	t.Helper()
	redistest.Eventually(t, "the request is "+want.String(), func() bool {
		status, _ := m.Status(t.Context(), order.ID)
		return status.State == want
	})
}

// start returns once the order's call runs. The function that it returns lets the call end with do.
func start(t testing.TB, m *method, do func(context.Context) (*receipt, error)) (finish func() error) {
	t.Helper()
	running, release, done := make(chan bool, 1), make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := m.Call(t.Context(), order, func(ctx context.Context) (*receipt, error) {
			running <- true
			<-release
			return do(ctx)
		})
		done <- err
	}()
	redistest.Receive(t, running)
	return func() error {
		close(release)
		return redistest.Receive(t, done)
	}
}
