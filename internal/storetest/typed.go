package storetest

import (
	"context"
	"net/netip"
	"time"

	"github.com/rediskitgen/rediskit/runtime/command"
)

// Audit is embedded in an Account.
type Audit struct{ CreatedAt time.Time }

// Account is kept as a hash.
type Account struct {
	Audit
	Name    string
	Balance int64
	OwnerID uint32  `json:"owner"`
	Rate    float64 `redis:"pct"`
	Active  bool
	Addr    netip.Addr
	Tags    []string
	Note    *string
	Scratch string `redis:"-"`
}

// Commands has each kind of argument and reply.
//
//redis:store
type Commands interface {
	//redis:command SET k:{k} {v}
	Set(ctx context.Context, k, v string) error
	//redis:command set k:{k} {v} NX EX {ttl}
	Claim(ctx context.Context, k string, v []byte, ttl time.Duration) (bool, error)
	//redis:command GET k:{k}
	Get(ctx context.Context, k string) (string, bool, error)
	//redis:command GET k:{k}
	Small(ctx context.Context, k string) (int8, error)
	//redis:command TTL k:{k}
	Left(ctx context.Context, k string) (time.Duration, bool, error)
	//redis:command DEL k:{k}
	Delete(ctx context.Context, k string) (bool, error)
	//redis:command INCR pair:{a}-{b}
	Pair(a, b string) (int, error)
	//redis:command raw GET old:{k}
	Old(ctx context.Context, k string) (*string, error)

	//redis:command SET k:{k} {n}
	SaveNotice(ctx context.Context, k string, n Notice) error
	//redis:command GET k:{k}
	Notice(ctx context.Context, k string) (*Notice, error)

	//redis:command HSET acct:{a.Name} {a}
	Save(ctx context.Context, a *Account) error
	//redis:command HGETALL acct:{name}
	Load(ctx context.Context, name string) (Account, bool, error)
	//redis:command HGETALL acct:{name}
	Fields(ctx context.Context, name string) (map[string]string, error)
	//redis:command HMGET acct:{name} balance active
	Standing(ctx context.Context, name string) (int64, bool, error)

	//redis:command RPUSH list {ids...}
	Push(ctx context.Context, ids ...int64) (int, error)
	//redis:command LRANGE list 0 -1
	List(ctx context.Context) ([]int64, error)

	//redis:command ZADD board {score} "player {id}"
	Score(ctx context.Context, id int, score float64) (bool, error)
	//redis:command ZRANGE board 0 {n-1} REV WITHSCORES
	Top(ctx context.Context, n int) ([]command.Scored[string], error)
	//redis:command ZRANGE board 0 -1 WITHSCORES
	Scores(ctx context.Context) (map[string]float64, error)
}

// Scripts has each kind of parameter and reply.
//
//redis:store
type Scripts interface {
	//redis:script file=kinds.lua
	Kinds(ctx context.Context, ids []int, text string, on bool, f float64, n Notice, limit *int, wait time.Duration, names ...string) (int, string, float64, []string, time.Duration, error)
	//redis:script file=exact.lua keys=exact retry
	Exact(ctx context.Context, id uint64, stamp, step int64) (string, error)
	//redis:script file=account.lua keys=acct:{name}
	Account(ctx context.Context, name string) (*Account, error)

	//redis:script file=echo.lua
	Int(ctx context.Context, json string) (int64, bool, error)
	//redis:script file=echo.lua
	Bool(ctx context.Context, json string) (bool, error)
	//redis:script file=echo.lua
	Two(ctx context.Context, json string) (string, []int, error)
	//redis:script file=echo.lua
	Notices(ctx context.Context, json string) ([]Notice, error)
}
