package storetest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/geo"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	errRefused = errors.New("refused")
	berlin     = geo.Point{Lat: 52.5, Lon: 13.4}
)

// registry refuses a negative bonus, and has no owner for a zero one.
type registry struct{}

func (registry) Open(_ context.Context, place geo.Point, bonus int64) (*Merchant, error) {
	m := &Merchant{ID: "m" + strconv.FormatInt(bonus, 10), Place: place}
	if bonus < 0 {
		return m, errRefused
	}
	if bonus > 0 {
		m.Owner = &Account{Name: "ann"}
	}
	return m, nil
}

func (registry) Shut(_ context.Context, id string) (bool, error) { return id != "m0", nil }
func (registry) Log([]string)                                    {}

// opened returns what Open's effects have left for the merchant m5.
func opened(t *testing.T, shop Shop, client redis.UniversalClient) []any {
	ctx, now := t.Context(), time.Now()
	balance, _, _ := shop.Balance(ctx, "m5")
	return all(len(must(shop.Near(ctx, berlin, geo.Mile, 0))), client.Get(ctx, "test:opened").Val(), balance, must(shop.Visitors(ctx, "owners", now.Add(-day), now)))
}

func TestEffectsFollowSuccess(t *testing.T) { everywhere(t, testEffects) }

func testEffects(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
	ctx, shop, merchants := patient(t), must(NewRedisShop(kit)), must(NewRedisMerchants(kit, registry{}))
	sub := must(shop.Notices(ctx))
	fails(t, all(merchants.Open(ctx, berlin, -1)), errRefused, "")
	equal(t, opened(t, shop, client), 0, "", int64(0), int64(0))

	must(merchants.Open(ctx, berlin, 5))
	equal(t, opened(t, shop, client), 1, "1", int64(5), int64(1))
	equal(t, all(client.HGet(ctx, "test:{bank}:acct:m5", "lat").Val()), "52.5")
	equal(t, all(sub.Next(ctx)), message{Topic: "notices:m5", Value: Notice{Text: "opened"}}, nil)

	must(merchants.Open(ctx, berlin, 0))
	must(merchants.Shut(ctx, "m0"))
	must(merchants.Shut(ctx, "m5"))
	equal(t, opened(t, shop, client), 1, "2", int64(5), int64(1))
	equal(t, all(redistest.Events(kit, "effect.dropped")), uint64(0))

	must(merchants.Open(ctx, geo.Point{Lat: 88}, 7))
	equal(t, all(redistest.Events(kit, "effect.dropped"), client.Get(ctx, "test:opened").Val()), uint64(1), "3")

	var lines []string
	for i := range 9000 {
		lines = append(lines, strconv.Itoa(i))
	}
	merchants.Log(nil)
	merchants.Log(lines)
	equal(t, all(slices.Equal(client.LRange(ctx, "test:log", 0, -1).Val(), lines)), true)
}

func TestEffectsWaitForTheTransactionWithTheirOwnCopies(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
		shop, merchants := must(NewRedisShop(kit)), must(NewRedisMerchants(kit, registry{}))
		for _, outcome := range []error{errRefused, nil} {
			equal(t, all(rediskit.Transaction(t.Context(), func(ctx context.Context) error {
				m := must(merchants.Open(ctx, berlin, 5))
				*m = Merchant{}
				equal(t, opened(t, shop, client), 0, "", int64(0), int64(0))
				return outcome
			})), outcome)
		}
		equal(t, opened(t, shop, client), 1, "1", int64(5), int64(1))
	})
}

func TestEffectsOutliveAnOutageAndLostReplies(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		ctx, proxy, shop := patient(t), s.Proxy(), must(NewRedisShop(s.Kit()))
		kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr))
		merchants, sub := must(NewRedisMerchants(kit, registry{})), must(shop.Notices(ctx))

		var sends atomic.Int64
		proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("~effect")) && sends.Add(1) <= 30 })
		must(merchants.Open(ctx, berlin, 5))
		proxy.Refuse(true)
		must(merchants.Open(ctx, berlin, 5))
		must(merchants.Shut(ctx, "m5"))
		proxy.Refuse(false)
		check(t, kit.Close(ctx))

		equal(t, opened(t, shop, s.Client()), 0, "2", int64(10), int64(1))
		check(t, shop.Notify(ctx, "end", Notice{}))
		equal(t, all(must(sub.Next(ctx)).Topic, must(sub.Next(ctx)).Topic, must(sub.Next(ctx)).Topic), "notices:m5", "notices:m5", "notices:end")
		equal(t, all(redistest.Events(kit, "effect.retry") > 0, redistest.Events(kit, "effect.dropped")), true, uint64(0))
	})
}
