package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/ulule/limiter/v3"
	"github.com/ulule/limiter/v3/drivers/middleware/stdlib"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/ratelimit/httplimit"
)

// Limited has a method for each limiter row. Only Spent's limit is ever reached.
type Limited interface {
	//redis:ratelimit rate=1e9/s by=client
	Sliding(ctx context.Context, client string) error
	//redis:ratelimit rate=1e9/s by=client algo=log
	Log(ctx context.Context, client string) error
	//redis:ratelimit rate=1e9/s by=client algo=fixed
	Fixed(ctx context.Context, client string) error
	//redis:ratelimit rate=1e9/s by=client algo=token
	Token(ctx context.Context, client string) error
	//redis:ratelimit rate=1e9/s by=client algo=leaky
	Leaky(ctx context.Context, client string) error
	//redis:ratelimit rate=1e9/s by=client lease=50
	Leased(ctx context.Context, client string) error
	//redis:ratelimit rate=1/h by=client
	Spent(ctx context.Context, client string) error
}

type unlimited struct{}

func (unlimited) Sliding(context.Context, string) error { return nil }
func (unlimited) Log(context.Context, string) error     { return nil }
func (unlimited) Fixed(context.Context, string) error   { return nil }
func (unlimited) Token(context.Context, string) error   { return nil }
func (unlimited) Leaky(context.Context, string) error   { return nil }
func (unlimited) Leased(context.Context, string) error  { return nil }
func (unlimited) Spent(context.Context, string) error   { return nil }

type limitedMethod func(Limited, context.Context, string) error

const manyClients = 10_000

var errWrongDecision = errors.New("the limiter decided wrongly")

func init() {
	for algorithm, method := range map[string]limitedMethod{
		"sliding": Limited.Sliding, "log": Limited.Log, "fixed": Limited.Fixed, "token": Limited.Token, "leaky": Limited.Leaky,
	} {
		register(row{work: "Limiter: hot key, " + algorithm, targets: map[int]float64{64: 5}, sides: limiterSides(method, 1)})
		spread := row{work: "Limiter: 10,000 keys, " + algorithm, sides: limiterSides(method, manyClients)}
		if algorithm != "log" && algorithm != "leaky" {
			spread.targets = map[int]float64{64: 3}
		}
		register(spread)
	}
	register(
		row{work: "Limiter: lease=50", targets: map[int]float64{64: 50}, sides: func(e *env) []side {
			return []side{ourLimiter(e, Limited.Leased, clientsOf(e, 1)), redisRate(e, redis_rate.PerSecond(1e9), clientsOf(e, 1), true)}
		}},
		row{work: "Limiter: repeated refusal", targets: map[int]float64{64: 50}, sides: refusalSides},
		row{work: "Limiter: hot key, as middleware", targets: map[int]float64{64: 5}, sides: limiterMiddlewareSides(1)},
		row{work: "Limiter: 10,000 keys, as middleware", targets: map[int]float64{64: 3}, sides: limiterMiddlewareSides(manyClients)},
	)
}

// clientsOf returns the address for each call. Several clients are shared out among the workers.
func clientsOf(e *env, count int) func(worker, n int) string {
	addresses := make([]string, count)
	for i, addr := 0, netip.MustParseAddr("10.0.0.1"); i < count; i, addr = i+1, addr.Next() {
		addresses[i] = addr.String()
	}
	each := count / e.goroutines
	return func(worker, n int) string {
		if count == 1 {
			return addresses[0]
		}
		return addresses[worker*each+n%each]
	}
}

func limiterSides(method limitedMethod, clients int) func(*env) []side {
	return func(e *env) []side {
		client, peer := clientsOf(e, clients), newUlule(e)
		return []side{ourLimiter(e, method, client), {"ulule/limiter", func(ctx context.Context, worker, n int) error {
			state, err := peer.Get(ctx, client(worker, n))
			return decided(!state.Reached, err)
		}}}
	}
}

func decided(rightly bool, err error) error {
	if err == nil && !rightly {
		return errWrongDecision
	}
	return err
}

func ourLimiter(e *env, method limitedMethod, client func(worker, n int) string) side {
	limited := must(NewRedisLimited(e.kit(), unlimited{}))
	return side{"rediskit", func(ctx context.Context, worker, n int) error { return method(limited, ctx, client(worker, n)) }}
}

func newUlule(e *env) *limiter.Limiter {
	return limiter.New(must(ululeredis.NewStore(e.goRedis())), limiter.Rate{Limit: 1e9, Period: time.Second})
}

func redisRate(e *env, limit redis_rate.Limit, client func(worker, n int) string, admits bool) side {
	peer := redis_rate.NewLimiter(e.goRedis())
	must(peer.Allow(ctx, client(0, 0), limit))
	return side{"redis_rate", func(ctx context.Context, worker, n int) error {
		result, err := peer.Allow(ctx, client(worker, n), limit)
		return decided(err == nil && result.Allowed > 0 == admits, err)
	}}
}

func refusalSides(e *env) []side {
	client := clientsOf(e, 1)
	ours := ourLimiter(e, Limited.Spent, client)
	check(ours.call(ctx, 0, 0))
	return []side{
		{ours.name, func(ctx context.Context, worker, n int) error {
			return decided(errors.Is(ours.call(ctx, worker, n), ratelimit.ErrLimited), nil)
		}},
		redisRate(e, redis_rate.PerHour(1), client, false),
	}
}

func limiterMiddlewareSides(clients int) func(*env) []side {
	return func(e *env) []side {
		perAddress := must(ratelimit.New(e.kit(), "address", ratelimit.Config{Rate: ratelimit.Rate{Count: 1e9, Per: time.Second}}))
		ours := must(httplimit.New(httplimit.Config{Rules: []httplimit.Rule{{Limiter: perAddress}}}))
		return []side{
			limitedHandlerSide(e, "rediskit", ours.Wrap, clients),
			limitedHandlerSide(e, "ulule/limiter", stdlib.NewMiddleware(newUlule(e)).Handler, clients),
		}
	}
}

// limitedResponse keeps the headers and the status, without a socket, which would cost both sides alike.
type limitedResponse struct {
	header http.Header
	status int
}

func (r *limitedResponse) Header() http.Header         { return r.header }
func (r *limitedResponse) Write(p []byte) (int, error) { return len(p), nil }
func (r *limitedResponse) WriteHeader(status int)      { r.status = status }

func limitedHandlerSide(e *env, name string, wrap func(http.Handler) http.Handler, clients int) side {
	handler := wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	client, requests, responses := clientsOf(e, clients), make([]*http.Request, e.goroutines), make([]*limitedResponse, e.goroutines)
	for i := range requests {
		requests[i], responses[i] = must(http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)), &limitedResponse{header: http.Header{}}
	}
	return side{name, func(ctx context.Context, worker, n int) error {
		if requests[worker].Context() != ctx {
			requests[worker] = requests[worker].WithContext(ctx)
		}
		r, w := requests[worker], responses[worker]
		r.RemoteAddr, w.status = client(worker, n)+":4000", 0
		clear(w.header)
		if handler.ServeHTTP(w, r); w.status != http.StatusNoContent || len(w.header) != 3 {
			return fmt.Errorf("status %d with the headers %v", w.status, w.header)
		}
		return nil
	}}
}
