package breaker_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
)

// model is a breaker whose window and pause never end.
type model struct {
	cfg                             breaker.Config
	state                           breaker.State
	calls, failures, streak, passed int
}

func (m *model) call(failed bool) {
	m.calls++
	if m.passed++; failed {
		m.failures, m.streak = m.failures+1, m.streak+1
	} else {
		m.streak = 0
	}
	crossed := m.streak >= m.cfg.Failures
	if m.cfg.Failures == 0 {
		crossed = m.calls >= m.cfg.Min && float64(m.failures)/float64(m.calls) >= m.cfg.Ratio
	}
	switch {
	case failed && (crossed || m.state == breaker.HalfOpen):
		*m = model{cfg: m.cfg, state: breaker.Open}
	case m.state == breaker.HalfOpen && m.passed == m.cfg.Probes:
		*m = model{cfg: m.cfg}
	}
}

// The rules are written in Lua for the fleet and in Go for an instance alone.
func TestBothScopesFollowTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			cfg := breaker.Config{Ratio: 0.2 + r.Float64()/4, Min: 1 + r.IntN(10), Probes: 1 + r.IntN(3), Window: forever, Open: forever}
			if seed%2 == 1 {
				cfg.Failures = 2 + r.IntN(2)
			}
			eachScope(t, cfg, func(t *testing.T, b *breaker.Breaker) {
				r, m := rand.New(rand.NewPCG(seed, 1)), model{cfg: cfg}
				for range 200 {
					result := []error{nil, nil, nil, errBroken, errBroken}[r.IntN(5)]
					repeat(t, b, 1, result)
					m.call(result != nil)
					if wantState(t, b, m.state); m.state == breaker.Open {
						halfOpen(t, b)
						m.state = breaker.HalfOpen
					}
				}
			})
		})
	}
}

func TestFlappingFleetRecovers(t *testing.T) {
	t.Parallel()
	all := fleet(t, redistest.Real(t), 3, breaker.Config{Min: 5, Window: 50 * time.Millisecond, Open: 2 * time.Millisecond, Probes: 2})
	var callers sync.WaitGroup
	for i := range uint64(9) {
		callers.Go(func() {
			r := rand.New(rand.NewPCG(i, 0))
			for range 500 {
				result := []error{nil, nil, errBroken, errBroken, breaker.ErrOpen}[r.IntN(5)]
				if errors.Is(callWith(all[i%3], result), breaker.ErrOpen) {
					time.Sleep(time.Millisecond)
				}
			}
		})
	}
	callers.Wait()
	for _, b := range all { // none has leaked a slot
		halfOpen(t, b)
		redistest.Eventually(t, "it closes", func() bool { return callWith(b, nil) == nil && stateOf(t, b) == breaker.Closed })
	}
}
