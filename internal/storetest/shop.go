// Package storetest tests //redis:store and its directives through generated code.
package storetest

import (
	"context"
	"time"

	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
)

//go:generate go tool rediskitgen

// Notice is a message.
type Notice struct {
	Text string
	Seq  int
}

// Shop is the manual's example.
//
//redis:store
type Shop interface {
	//redis:script file=transfer.lua keys={{bank}}:acct:{from},{{bank}}:acct:{to}
	Transfer(ctx context.Context, from, to string, cents int64) (bool, error)
	//redis:command HGET {{bank}}:acct:{id} balance
	Balance(ctx context.Context, id string) (int64, bool, error)

	//redis:geo add key=merchants member=id at=p
	Place(ctx context.Context, id string, p geo.Point) error
	//redis:geo near key=merchants at=p radius=r limit=n
	Near(ctx context.Context, p geo.Point, r geo.Distance, n int) ([]geo.Hit[string], error)

	//redis:unique add key=uv:{page} value=user per=day keep=90d
	Visit(ctx context.Context, page, user string) error
	//redis:unique count key=uv:{page} from=from to=to
	Visitors(ctx context.Context, page string, from, to time.Time) (int64, error)

	//redis:publish topic=notices:{user} value=n
	Notify(ctx context.Context, user string, n Notice) error
	//redis:subscribe topic=notices:*
	Notices(ctx context.Context) (*pubsub.Subscription[Notice], error)
}

// Office works on the Shop's data.
//
//redis:store
type Office interface {
	//redis:command HINCRBY {{bank}}:acct:{id} balance {cents}
	Deposit(ctx context.Context, id string, cents int64) (int64, error)

	//redis:geo remove key=merchants member=id
	Unplace(ctx context.Context, id string) (bool, error)
	//redis:geo distance key=merchants from=a to=b
	Apart(ctx context.Context, a, b string) (geo.Distance, bool, error)
	//redis:geo near key=merchants at=*p radius=1.5km limit=2
	Walkable(ctx context.Context, p *geo.Point) ([]geo.Hit[int64], error)

	//redis:unique add key=uv:{page} value=users at=at per=day keep=90d
	Import(ctx context.Context, page string, at time.Time, users ...string) error
	//redis:unique merge key=uv:{a},uv:{b} from=from into=campaign:{id} keep=1h
	Campaign(ctx context.Context, id int, a, b string, from time.Time) (int64, error)
	//redis:unique count key=campaign:{id}
	Reach(ctx context.Context, id int) (int, error)

	//redis:subscribe topic=notices:{user} buffer=2000
	NoticesFor(ctx context.Context, user string) (*pubsub.Subscription[*Notice], error)
	//redis:subscribe topic=*
	Everything(ctx context.Context) (*pubsub.Subscription[Notice], error)
	//redis:subscribe raw topic=legacy.{app}.*
	Legacy(ctx context.Context, app string) (*pubsub.Subscription[string], error)
}

// Merchant is a row of a database.
type Merchant struct {
	ID    string
	Place geo.Point
	Owner *Account
}

// Merchants is a database whose writes have after-effects.
type Merchants interface {
	//redis:geo add key=merchants member=result.ID at=result.Place
	//redis:command INCR opened
	//redis:script file=welcome.lua keys={{bank}}:acct:{result.ID}
	//redis:unique add key=uv:owners value=result.Owner.Name per=day
	//redis:publish topic=notices:{result.ID} value=Notice{Text:"opened"}
	Open(ctx context.Context, place geo.Point, bonus int64) (*Merchant, error)

	//redis:geo remove key=merchants member=id if=result
	Shut(ctx context.Context, id string) (bool, error)

	//redis:command RPUSH log {lines}
	Log(lines []string)
}
