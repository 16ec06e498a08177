package storetest

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

type message = pubsub.Message[Notice]

func TestPatternsAndArguments(t *testing.T) { everywhere(t, testNotices) }

func testNotices(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
	ctx, shop, office := patient(t), must(NewRedisShop(kit)), must(NewRedisOffice(kit))
	every, star, everything := must(shop.Notices(ctx)), must(office.NoticesFor(ctx, "*")), must(office.Everything(ctx))
	check(t, client.Publish(ctx, "test:~private", "{}").Err())
	users := []string{"ann", "a b:{c}%", "*"}
	for i, user := range users {
		check(t, shop.Notify(ctx, user, Notice{"hi", i}))
		equal(t, all(every.Next(ctx)), message{Topic: "notices:" + user, Value: Notice{"hi", i}}, nil)
	}
	equal(t, all(star.Next(ctx)), pubsub.Message[*Notice]{Topic: "notices:*", Value: &Notice{"hi", 2}}, nil)
	equal(t, all(must(everything.Next(ctx)).Topic), "notices:ann")

	legacy := must(office.Legacy(ctx, "a*"))
	check(t, client.Publish(ctx, "legacy.ab.x", "no").Err())
	check(t, client.Publish(ctx, "legacy.a*.x", "plain").Err())
	equal(t, all(legacy.Next(ctx)), pubsub.Message[string]{Topic: "legacy.a*.x", Value: "plain"}, nil)
}

func TestBadMessages(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
		ctx := patient(t)
		sub := must(must(NewRedisOffice(kit)).NoticesFor(ctx, "ann"))
		for _, payload := range []string{"junk", `{"Seq": "1"}`, "null"} {
			check(t, client.Publish(ctx, "test:notices:ann", payload).Err())
			fails(t, all(sub.Next(ctx)), pubsub.ErrUndecodable, `on the topic "notices:ann", as *storetest.Notice`)
		}
		check(t, client.Publish(ctx, "test:notices:ann", `{"Seq": 1, "Added": true}`).Err())
		equal(t, all(must(sub.Next(ctx)).Value, redistest.Events(kit, "pubsub.undecodable")), &Notice{Seq: 1}, uint64(3))
		fails(t, all(must(NewRedisShop(kit)).Notify(ctx, "ann", Notice{Text: strings.Repeat("x", pubsub.MaxMessage)})), nil, "the limit is 8 MiB")
	})
}

func TestABlockedSubscriberGetsAGapAndHoldsUpNobody(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		ctx, kit, publisher := patient(t), s.Kit(), must(NewRedisShop(s.Kit()))
		shop := must(NewRedisShop(kit))
		blocked, brisk := must(shop.Notices(ctx)), must(shop.Notices(ctx))
		for i := range 1000 {
			check(t, publisher.Notify(ctx, "ann", Notice{Seq: i}))
			equal(t, all(must(brisk.Next(ctx)).Value.Seq), i)
		}
		next := 0
		for m, err := range blocked.All(ctx) {
			if errors.Is(err, pubsub.ErrGap) {
				break
			}
			equal(t, all(m.Value.Seq, err), next, nil)
			next++
		}
		equal(t, all(next, redistest.Events(kit, "pubsub.gap")), pubsub.DefaultBuffer, uint64(1))
	})
}

func TestAReconnectGivesOneGap(t *testing.T) {
	t.Parallel()
	for _, silent := range []bool{false, true} {
		s := redistest.Real(t)
		proxy, ctx, publisher := s.Proxy(), patient(t), must(NewRedisShop(s.Kit()))
		kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr), rediskit.WithTimeout(time.Second))
		sub := must(must(NewRedisShop(kit)).Notices(ctx))
		proxy.MuteSubscriptions(silent)
		proxy.Refuse(!silent)
		check(t, publisher.Notify(ctx, "ann", Notice{Text: "missed"}))
		redistest.Eventually(t, "the break is noticed", func() bool { return redistest.Events(kit, "subscription.lost") > 0 })
		proxy.MuteSubscriptions(false)
		proxy.Refuse(false)

		fails(t, all(sub.Next(ctx)), pubsub.ErrGap, "")
		check(t, publisher.Notify(ctx, "ann", Notice{Text: "heard"}))
		equal(t, all(must(sub.Next(ctx)).Value.Text), "heard")
	}
}

func TestClosing(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	ctx, kit, client := patient(t), s.Kit(), s.Client()
	shop := must(NewRedisShop(kit))

	setup, cancel := context.WithCancel(ctx)
	sub := must(shop.Notices(setup))
	cancel()
	fails(t, all(sub.Next(setup)), context.Canceled, "")
	check(t, shop.Notify(ctx, "ann", Notice{}))
	must(sub.Next(ctx))

	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() { fails(t, all(sub.Next(ctx)), pubsub.ErrClosed, "") })
	}
	check(t, sub.Close())
	readers.Wait()

	must(shop.Notices(ctx))
	redistest.Eventually(t, "the closed and the dropped subscription have left", func() bool {
		runtime.GC()
		return client.PubSubNumPat(ctx).Val() == 0
	})

	last := must(shop.Notices(ctx))
	check(t, kit.Close(ctx))
	fails(t, all(last.Next(ctx)), pubsub.ErrClosed, "")
	fails(t, all(shop.Notices(ctx)), pubsub.ErrClosed, "")
}
