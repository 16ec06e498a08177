package main

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/sony/gobreaker/v2"
)

// Dependency has a method for each breaker row.
type Dependency interface {
	//redis:breaker
	Ratio(ctx context.Context, host string) (int, error)
	//redis:breaker failures=5
	Consecutive(ctx context.Context, host string) (int, error)
	//redis:breaker by=host
	PerHost(ctx context.Context, host string) (int, error)
}

type healthy struct{}

func (healthy) Ratio(context.Context, string) (int, error)       { return 1, nil }
func (healthy) Consecutive(context.Context, string) (int, error) { return 1, nil }
func (healthy) PerHost(context.Context, string) (int, error)     { return 1, nil }

func init() {
	twice := map[int]float64{1: 2, 8: 2, 64: 2}
	register(
		row{work: "Breaker: closed", targets: twice, inProcess: true, sides: closedBreakerSides(Dependency.Ratio)},
		row{work: "Breaker: closed, failures=5", targets: twice, inProcess: true, sides: closedBreakerSides(Dependency.Consecutive)},
		row{work: "Breaker: closed, 100 values of by", inProcess: true, sides: breakerPerHostSides},
		row{work: "Breaker: closed, as middleware", targets: twice, inProcess: true, sides: breakerMiddlewareSides},
	)
}

func newGobreaker() *gobreaker.CircuitBreaker[int] {
	return gobreaker.NewCircuitBreaker[int](gobreaker.Settings{})
}

func closedBreakerSides(method func(Dependency, context.Context, string) (int, error)) func(*env) []side {
	return func(e *env) []side {
		ours, peer := must(NewRedisDependency(e.kit(), healthy{})), newGobreaker()
		return []side{
			{"rediskit", func(ctx context.Context, _, _ int) error {
				_, err := method(ours, ctx, "")
				return err
			}},
			{"gobreaker", func(ctx context.Context, _, _ int) error {
				_, err := peer.Execute(func() (int, error) { return method(healthy{}, ctx, "") })
				return err
			}},
		}
	}
}

func breakerPerHostSides(e *env) []side {
	ours, host := must(NewRedisDependency(e.kit(), healthy{})), clientsOf(e, 100)
	var peers sync.Map
	return []side{
		{"rediskit", func(ctx context.Context, worker, n int) error {
			_, err := ours.PerHost(ctx, host(worker, n))
			return err
		}},
		{"gobreaker in a sync.Map", func(ctx context.Context, worker, n int) error {
			peer, ok := peers.Load(host(worker, n))
			if !ok {
				peer, _ = peers.LoadOrStore(host(worker, n), newGobreaker())
			}
			_, err := peer.(*gobreaker.CircuitBreaker[int]).Execute(func() (int, error) { return healthy{}.PerHost(ctx, "") })
			return err
		}},
	}
}

var errServerFault = errors.New("the handler answered 5xx")

// statusWriter is the least that a middleware round gobreaker needs to see the status.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func breakerMiddlewareSides(e *env) []side {
	next := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	ours, peer := must(NewRedisDependency(e.kit(), healthy{})).RatioBreaker(), newGobreaker()
	return []side{
		guardedHandlerSide(e, "rediskit", ours.Middleware(nil)(next)),
		guardedHandlerSide(e, "gobreaker", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = peer.Execute(func() (int, error) {
				seen := &statusWriter{ResponseWriter: w}
				if next.ServeHTTP(seen, r); seen.status >= http.StatusInternalServerError {
					return 0, errServerFault
				}
				return 0, nil
			})
		})),
	}
}

func guardedHandlerSide(e *env, name string, handler http.Handler) side {
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	responses := make([]struct {
		limitedResponse
		_ [128]byte // so that workers share no cache line
	}, e.goroutines)
	return side{name, func(ctx context.Context, worker, _ int) error {
		w := &responses[worker].limitedResponse
		w.status = 0
		handler.ServeHTTP(w, request)
		return decided(w.status == http.StatusNoContent, nil)
	}}
}
