// Package proving is a service that uses every primitive. Its tests run one
// workload for each on every kind of server, under every fault, and as a soak.
package proving

import (
	"context"
	"errors"

	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
)

//go:generate go tool rediskitgen

// ErrNotFound is the source's answer for a row that it lacks.
var ErrNotFound = errors.New("no such row")

// Rows is a database of versions, with a table for each way to cache it.
type Rows interface {
	//redis:cache tags=row:{id}
	Tagged(ctx context.Context, id int64) (int64, error)
	//redis:evict tags=row:{id}
	SetTagged(ctx context.Context, id, version int64) error

	//redis:cache local=1m
	Local(ctx context.Context, id int64) (int64, error)
	//redis:evict Local(id)
	SetLocal(ctx context.Context, id, version int64) error

	//redis:cache
	Through(ctx context.Context, id int64) (int64, error)
	//redis:cache mode=writethrough set=Through(id) value=version
	SetThrough(ctx context.Context, id, version int64) error

	//redis:cache mode=readthrough ttl=5s
	Ahead(ctx context.Context, id int64) (int64, error)
	//redis:evict Ahead(id)
	SetAhead(ctx context.Context, id, version int64) error

	//redis:cache
	One(ctx context.Context, id int64) (int64, error)
	//redis:cache batch=One
	Many(ctx context.Context, ids []int64) (map[int64]int64, error)
	//redis:evict One(id)
	SetOne(ctx context.Context, id, version int64) error

	//redis:cache ttl=30s
	Behind(ctx context.Context, id int64) (int64, error)
	//redis:cache mode=writebehind set=Behind(id) value=version flush=100ms
	SetBehind(ctx context.Context, id, version int64) error

	//redis:bloom n=10000 notfound=ErrNotFound
	Guarded(ctx context.Context, id int64) (int64, error)
	//redis:bloom add=Guarded(result)
	Create(ctx context.Context, id int64) (int64, error)
}

// Limits has a method for each algorithm and each outage policy.
type Limits interface {
	//redis:ratelimit rate=4/s
	Sliding(ctx context.Context) error
	//redis:ratelimit rate=4/s algo=log
	Log(ctx context.Context) error
	//redis:ratelimit rate=4/s algo=fixed
	Fixed(ctx context.Context) error
	//redis:ratelimit rate=4/s algo=token
	Token(ctx context.Context) error
	//redis:ratelimit rate=40/s algo=leaky burst=2
	Leaky(ctx context.Context) error
	//redis:ratelimit rate=4/s lease=2
	Leased(ctx context.Context) error
	//redis:ratelimit rate=4/s outage=deny
	Deny(ctx context.Context) error
	//redis:ratelimit rate=4/s outage=allow
	Allow(ctx context.Context) error
}

// Bank is a remote service that can fail.
type Bank interface {
	//redis:breaker failures=2 open=1m by=branch
	Call(ctx context.Context, branch string, fail bool) error

	//redis:fallback preset func=NoQuote
	Quote(ctx context.Context) (int64, error)

	//redis:idempotent id=id by=user ttl=90s
	Charge(ctx context.Context, user string, id int64) (int64, error)

	//redis:command HINCRBY effects:{id%8} {id} 1
	Audited(ctx context.Context, id int64) error
}

// NoQuote is the last fallback of Quote.
func NoQuote() int64 { return -1 }

// Store has Redis as its implementation. Its ids are spread over eight keys, and so over a Cluster.
//
//redis:store
type Store interface {
	//redis:script file=tally.lua keys=scripts:{id%8}
	Script(ctx context.Context, id int64) error
	//redis:command HINCRBY commands:{id%8} {id} 1
	Command(ctx context.Context, id int64) error
	//redis:command HGET {table}:{id%8} {id}
	Tally(ctx context.Context, table string, id int64) (int64, bool, error)
	//redis:command HDEL {table}:{id%8} {id}
	Untally(ctx context.Context, table string, id int64) error

	//redis:geo add key=places:{id%8} member=id at=p
	Place(ctx context.Context, id int64, p geo.Point) error
	//redis:geo near key=places:{id%8} at=p radius=1km
	Near(ctx context.Context, id int64, p geo.Point) ([]geo.Hit[int64], error)
	//redis:geo distance key=places:{id%8} from=id to=id
	Apart(ctx context.Context, id int64) (geo.Distance, bool, error)
	//redis:geo remove key=places:{id%8} member=id
	Unplace(ctx context.Context, id int64) error

	//redis:unique add key=visitors:{id} value=user keep=2m
	Visit(ctx context.Context, id int64, user string) error
	//redis:unique count key=visitors:{id}
	Visitors(ctx context.Context, id int64) (int64, error)
	//redis:unique merge key=visitors:{a},visitors:{b} into=everyone keep=2m
	Combine(ctx context.Context, a, b int64) (int64, error)
	//redis:command DEL visitors:{id}
	Unvisit(ctx context.Context, id int64) error

	//redis:publish topic=news:all value=n
	Announce(ctx context.Context, n int64) error
	//redis:subscribe topic=news:*
	News(ctx context.Context) (*pubsub.Subscription[int64], error)
}

// Peers is a client of the instances.
//
//redis:discover service=peers
type Peers interface {
	Who(ctx context.Context) (string, error)
}

// Login is a session.
//
//redis:session idle=90s user=UserID
type Login struct {
	UserID  int64
	Updates int64
}

// Order is a row of a read model.
//
//redis:readmodel key=ID version=Version index=UserID tombstones=30s
type Order struct {
	ID      int64
	UserID  int64
	Version int64
}
