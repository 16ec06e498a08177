package idempotent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/idempotent"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestChildCharges(t *testing.T) {
	m := newMethod(t, redistest.Kit(t, redistest.Dial(t, redistest.ChildArg(t))), counting)
	m.SetLeaseLife(2 * time.Second)
	_, _ = m.Call(t.Context(), order, func(context.Context) (*receipt, error) {
		fmt.Println("charged")
		time.Sleep(time.Hour)
		return nil, nil
	})
}

func TestKilledCallStrandsNobodyAndChargesOnce(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	m, b := newMethod(t, s.Kit(), counting), new(bank)
	child := redistest.Spawn(t, "TestChildCharges", s.Addr)
	child.Await("charged")
	waiting := make(chan error, 1)
	go func() {
		_, err := m.Call(t.Context(), order, b.charge)
		waiting <- err
	}()
	time.Sleep(2500 * time.Millisecond) // longer than the lease lasts unless it is renewed
	wantState(t, m, idempotent.Processing)

	child.Kill()
	if err := redistest.Receive(t, waiting); !errors.Is(err, idempotent.ErrUnknown) {
		t.Fatalf("the waiting repeat got %v", err)
	}
	must(t, m.Resolve(t.Context(), order.ID, &receipt{77}, nil))
	if wantReceipt(t, m, b, 77); b.charges.Load() != 0 {
		t.Error("it was charged again")
	}
}

func TestCallThatDiesWhilePendingRunsAgain(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	m, proxy, b := newMethod(t, s.Kit(), counting), s.Proxy(), new(bank)
	dying := newMethod(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), counting)
	dying.SetLeaseLife(2 * time.Second)
	var once sync.Once
	accepted, release := make(chan bool, 1), make(chan struct{})
	proxy.LoseReplies(func(request []byte) bool {
		if bytes.Contains(request, []byte("~failures")) {
			once.Do(func() { accepted <- true })
			<-release
		}
		return false
	})
	var call sync.WaitGroup
	call.Go(func() {
		if got, err := dying.Call(t.Context(), order, b.charge); err == nil && got.Number != 1 {
			t.Error("the call that was given up for dead ran as well")
		}
	})
	redistest.Receive(t, accepted)
	wantState(t, m, idempotent.Pending)
	wantReceipt(t, m, b, 1)
	close(release)
	call.Wait()
	wantReceipt(t, m, b, 1)
}

func TestRefusesWhileRedisIsFrozen(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	m, patient, b := newMethod(t, s.Kit(rediskit.WithTimeout(300*time.Millisecond)), idempotent.Config{}), newMethod(t, s.Kit(), idempotent.Config{}), new(bank)
	redistest.Eventually(t, "the scripts are loaded", func() bool {
		_, err := m.Call(t.Context(), idempotent.Request{ID: "first"}, func(context.Context) (*receipt, error) { return nil, nil })
		return err == nil
	})
	s.Freeze()
	wantRefusal(t, m, order, rediskit.ErrUnavailable)
	s.Thaw()
	awaitState(t, patient, idempotent.Failed) // Redis has got the claim by now, and must not take the call for dead
	wantReceipt(t, patient, b, 1)
}

func TestResultSurvivesAnOutage(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	other, proxy, b := newMethod(t, s.Kit(), idempotent.Config{}), s.Proxy(), new(bank)
	m := newMethod(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), idempotent.Config{})
	m.SetLeaseLife(100 * time.Millisecond)
	finish := start(t, m, b.charge)
	proxy.Refuse(true)
	must(t, finish())
	awaitState(t, other, idempotent.Unknown)
	must(t, other.Resolve(t.Context(), order.ID, nil, errDeclined)) // wrongly
	proxy.Refuse(false)
	awaitState(t, other, idempotent.Succeeded)
	wantReceipt(t, other, b, 1)
}

func TestCallerLeavesWhileItsResultIsRecorded(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	proxy, b := s.Proxy(), new(bank)
	m := newMethod(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr), rediskit.WithTimeout(time.Hour)), idempotent.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	held, release := context.WithCancel(t.Context())
	done := make(chan error, 1)
	proxy.LoseReplies(func(request []byte) bool {
		if bytes.Contains(request, []byte(`{"Number":1}`)) {
			cancel()
			<-held.Done()
		}
		return false
	})
	go func() {
		_, err := m.Call(ctx, order, b.charge)
		done <- err
	}()
	must(t, redistest.Receive(t, done))
	release()
	wantReceipt(t, newMethod(t, s.Kit(), idempotent.Config{}), b, 1)
}

func TestMessagesThatArriveLateChangeNothing(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		ctx, m := t.Context(), newMethod(t, s.Kit(), idempotent.Config{})
		m.SetLeaseLife(time.Hour)
		taken := func(took bool, err error) bool {
			must(t, err)
			return took
		}
		switch {
		case !taken(m.Write(ctx, order.ID, "first", idempotent.Failed)):
			t.Error("a call could not withdraw before its claim arrived")
		case taken(m.Write(ctx, order.ID, "first", idempotent.Processing)), taken(m.Renew(ctx, order.ID, "first")):
			t.Error("a call that had withdrawn was revived")
		case !taken(m.Write(ctx, order.ID, "second", idempotent.Processing)):
			t.Error("a repeat could not claim the request")
		case taken(m.Renew(ctx, order.ID, "first")), taken(m.Write(ctx, order.ID, "first", idempotent.Failed)):
			t.Error("the first call took the request from the second")
		}
	})
}

func TestCallWhoseContextEndedCanBeResolvedAtOnce(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	proxy := s.Proxy()
	m, other := newMethod(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), idempotent.Config{}), newMethod(t, s.Kit(), idempotent.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	_, _ = m.Call(ctx, order, func(context.Context) (*receipt, error) {
		proxy.LoseReplies(func([]byte) bool {
			time.Sleep(100 * time.Millisecond) // which a call that did not wait would not outlast
			return false
		})
		cancel()
		return nil, ctx.Err()
	})
	must(t, other.Resolve(t.Context(), order.ID, &receipt{1}, nil))
}

func TestLostRepliesChangeNothing(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	proxy, b := s.Proxy(), new(bank)
	m := newMethod(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), counting)
	var scripts atomic.Int64
	proxy.LoseReplies(func(request []byte) bool {
		return bytes.Contains(request, []byte(":Charge:")) && scripts.Add(1)%2 == 1
	})
	if _, err := m.Call(t.Context(), order, failWith(errDeclined)); !errors.Is(err, errDeclined) {
		t.Fatal(err)
	}
	if n, err := m.Failures(t.Context(), order.By); n != 1 {
		t.Errorf("%d failures, %v", n, err)
	}
	wantReceipt(t, m, b, 1)
	wantReceipt(t, m, b, 1)
}

func TestDurability(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args []string
		want error
	}{
		"no append-only file": {nil, idempotent.ErrNotDurable},
		"evicts":              {[]string{"--appendonly", "yes", "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru"}, idempotent.ErrNotDurable},
	} {
		m, err := idempotent.New[*receipt](redistest.Real(t, c.args...).Kit(), name, idempotent.Config{})
		must(t, err)
		wantRefusal(t, m, order, c.want)
	}

	s, b := redistest.Real(t, "--appendonly", "yes", "--appendfsync", "always"), new(bank)
	for range 2 {
		m, err := idempotent.New[*receipt](s.Kit(), "Charge", idempotent.Config{})
		must(t, err)
		wantReceipt(t, m, b, 1)
		s.Kill()
		must(t, s.Start())
	}
}
