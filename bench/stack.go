package main

import (
	"context"

	"github.com/sony/gobreaker/v2"
)

// Stacked has the three directives that services use together.
type Stacked interface {
	//redis:ratelimit rate=1000000/s by=id
	//redis:cache
	//redis:breaker
	Small(ctx context.Context, id int64) (*User, error)
}

func init() {
	register(row{work: "Stack: limiter, cache and breaker", targets: map[int]float64{8: 1, 64: 2}, sides: func(e *env) []side {
		src := newSource()
		ours := must(NewRedisStacked(e.kit(), src))

		limiter, breaker := newUlule(e), gobreaker.NewCircuitBreaker[*User](gobreaker.Settings{})
		cached := rueidisMsgpack(e, func(ctx context.Context, id int64) (*User, error) {
			return breaker.Execute(func() (*User, error) { return src.Small(ctx, id) })
		}, false)
		peers := func(ctx context.Context, id int64) (*User, error) {
			state, err := limiter.Get(ctx, peerKey("limit", id))
			if err := decided(!state.Reached, err); err != nil {
				return nil, err
			}
			return cached.get(ctx, id)
		}
		return hits(src, disjoint(e, 1024), isSmall, getter[*User]{"rediskit", ours.Small}, getter[*User]{"ulule, rueidis and gobreaker", peers})
	}})
}
