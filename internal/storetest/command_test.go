package storetest

import (
	"bytes"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/command"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func TestStrings(t *testing.T) { everywhere(t, testStrings) }

func testStrings(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
	ctx, c := t.Context(), must(NewRedisCommands(kit))
	equal(t, all(c.Get(ctx, "a")), "", false, nil)
	fails(t, all(c.Small(ctx, "a")), wire.ErrMissing, "Commands.Small")
	check(t, c.Set(ctx, "a", ""))
	equal(t, all(c.Get(ctx, "a")), "", true, nil)
	check(t, c.Set(ctx, "a b*", "{x} *\r\n"))
	equal(t, all(client.Get(ctx, "test:k:a%20b%2A").Result()), "{x} *\r\n", nil)
	check(t, c.Set(ctx, "a", "300"))
	fails(t, all(c.Small(ctx, "a")), wire.ErrMismatch, `got the text "300", want int8`)
	fails(t, all(c.Notice(ctx, "a")), wire.ErrMismatch, "cannot unmarshal")
	equal(t, all(c.Delete(ctx, "a")), true, nil)
	equal(t, all(c.Delete(ctx, "a")), false, nil)

	equal(t, all(c.Notice(ctx, "a")), (*Notice)(nil), nil)
	check(t, c.SaveNotice(ctx, "a", Notice{"hi", 1}))
	equal(t, all(c.Notice(ctx, "a")), &Notice{"hi", 1}, nil)

	equal(t, all(c.Left(ctx, "lock")), time.Duration(0), false, nil)
	equal(t, all(c.Claim(ctx, "lock", []byte{0}, time.Hour)), true, nil)
	equal(t, all(c.Claim(ctx, "lock", []byte{1}, time.Hour)), false, nil)
	if left, ok, err := c.Left(ctx, "lock"); left > time.Hour || left < 50*time.Minute || !ok {
		t.Errorf("the lifetime is %v, %v, %v", left, ok, err)
	}
}

func TestKeysStayApart(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
		ctx, c := t.Context(), must(NewRedisCommands(kit))
		equal(t, all(c.Pair("a-b", "c")), 1, nil)
		equal(t, all(c.Pair("a", "b-c")), 1, nil)

		check(t, client.Set(ctx, "old:a b:c", "kept", 0).Err())
		eu := must(NewRedisCommands(kit, func(c *RedisCommandsConfig) { c.Name = "eu" }))
		equal(t, all(eu.Old(ctx, "a b:c")), new("kept"), nil)
		check(t, eu.Set(ctx, "a", "1"))
		equal(t, all(c.Get(ctx, "a")), "", false, nil)
		equal(t, all(client.Get(ctx, "test:~name:eu:k:a").Result()), "1", nil)
	})
}

func TestHashes(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
		ctx, c := t.Context(), must(NewRedisCommands(kit))
		equal(t, all(c.Load(ctx, "ann")), Account{}, false, nil)
		a := Account{
			Audit: Audit{time.Date(2024, 2, 29, 1, 2, 3, 4, time.UTC)}, Name: "ann", Balance: -1 << 63, OwnerID: 7, Rate: 0.1,
			Active: true, Addr: netip.MustParseAddr("192.0.2.1"), Tags: []string{"a"},
		}
		check(t, c.Save(ctx, &a))
		equal(t, all(c.Load(ctx, "ann")), a, true, nil)
		equal(t, all(must(NewRedisScripts(kit)).Account(ctx, "ann")), &a, nil)
		equal(t, all(c.Standing(ctx, "ann")), a.Balance, true, nil)
		// Other programs read these, so the names and texts must stay.
		equal(t, all(c.Fields(ctx, "ann")), map[string]string{
			"created_at": "2024-02-29T01:02:03.000000004Z", "name": "ann", "balance": "-9223372036854775808", "owner": "7",
			"pct": "0.1", "active": "1", "addr": "192.0.2.1", "tags": `["a"]`,
		}, nil)

		check(t, client.HSet(ctx, "test:acct:bob", "NAME", "bob", "note", "hi", "later", "ignored").Err())
		equal(t, all(c.Load(ctx, "bob")), Account{Name: "bob", Note: new("hi")}, true, nil)
		check(t, client.HSet(ctx, "test:acct:bob", "owner", -1).Err())
		fails(t, all(c.Load(ctx, "bob")), wire.ErrMismatch, `want uint32, in field "owner"`)
		fails(t, all(c.Save(ctx, nil)), nil, "a is nil")
	})
}

func TestListsAndScores(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
		ctx, c := t.Context(), must(NewRedisCommands(kit))
		equal(t, all(c.Push(ctx, 3, 1)), 2, nil)
		equal(t, all(c.Push(ctx)), 2, nil)
		equal(t, all(c.List(ctx)), []int64{3, 1}, nil)

		equal(t, all(c.Top(ctx, 2)), []command.Scored[string]{}, nil)
		for id, score := range []float64{1.5, 9, 4} {
			equal(t, all(c.Score(ctx, id, score)), true, nil)
		}
		equal(t, all(c.Top(ctx, 2)), []command.Scored[string]{{Member: "player 1", Score: 9}, {Member: "player 2", Score: 4}}, nil)
		equal(t, all(c.Scores(ctx)), map[string]float64{"player 0": 1.5, "player 1": 9, "player 2": 4}, nil)
	})
}

func TestALostReplyDoesNotRepeatAWrite(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	proxy := s.Proxy()
	proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("hincrby")) })
	fails(t, all(must(NewRedisOffice(redistest.Kit(t, redistest.Dial(t, proxy.Addr)))).Deposit(t.Context(), "ann", 5)), rediskit.ErrUnavailable, "Office.Deposit")
	equal(t, all(must(NewRedisShop(s.Kit())).Balance(t.Context(), "ann")), int64(5), true, nil)
}

func TestConcurrentCallsShareRoundTripsButNotErrors(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	client, ctx := s.Client(), t.Context()
	trips, shop := redistest.CountTrips(client), must(NewRedisShop(redistest.Kit(t, client)))
	check(t, s.Client().MSet(ctx, "test:{bank}:acct:text", "x", "test:{uv:text}:"+time.Now().UTC().Format(time.DateOnly), "x").Err())
	const callers, calls = 200, 10
	var wg sync.WaitGroup
	for i := range callers {
		wg.Go(func() {
			name := []string{"ann", "text"}[i%2]
			for range calls {
				_, _, err := shop.Balance(ctx, name)
				for _, err := range []error{err, shop.Visit(ctx, name, "u")} {
					if (name == "text") != (err != nil && strings.Contains(err.Error(), "WRONGTYPE")) {
						t.Errorf("%s: %v", name, err)
					}
				}
			}
		})
	}
	wg.Wait()
	if n := trips.Load(); n > callers*calls/2 {
		t.Errorf("%d calls took %d round trips", 2*callers*calls, n)
	}
}
