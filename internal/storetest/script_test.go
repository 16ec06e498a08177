package storetest

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

func TestTransfer(t *testing.T) { everywhere(t, testTransfer) }

func testTransfer(t *testing.T, kit *rediskit.Kit, client redis.UniversalClient) {
	ctx, shop := t.Context(), must(NewRedisShop(kit))
	check(t, client.HSet(ctx, "test:{bank}:acct:ann", "balance", 100).Err())
	equal(t, all(shop.Transfer(ctx, "ann", "{b}*:", 70)), true, nil)
	equal(t, all(shop.Transfer(ctx, "ann", "bob", 70)), false, nil)
	equal(t, all(shop.Balance(ctx, "ann")), int64(30), true, nil)
	equal(t, all(shop.Balance(ctx, "bob")), int64(0), false, nil)
	equal(t, all(client.HGet(ctx, "test:{bank}:acct:%7Bb%7D%2A%3A", "balance").Result()), "70", nil)

	check(t, client.ScriptFlush(ctx).Err())
	equal(t, all(shop.Transfer(ctx, "ann", "bob", 30)), true, nil)
}

// Each transfer moves one cent into an account of its own, which shows how often it ran.
func TestConcurrentTransfersRunAtMostOnce(t *testing.T) {
	t.Parallel()
	const transfers, payers, funds = 10_000, 10, 900
	// A lost reply fails a whole pipeline, so fewer callers let more of them through.
	for lossy, callers := range map[bool]int{false: transfers, true: 500} {
		s := redistest.Real(t)
		proxy, ctx := s.Proxy(), t.Context()
		shop, office := must(NewRedisShop(redistest.Kit(t, redistest.Dial(t, proxy.Addr)))), must(NewRedisOffice(s.Kit()))
		for i := range payers {
			must(office.Deposit(ctx, "payer"+strconv.Itoa(i), funds))
		}
		must(shop.Transfer(ctx, "nobody", "payer0", 1)) // loads the script
		var chunks atomic.Int64
		proxy.LoseReplies(func(request []byte) bool {
			return lossy && bytes.Contains(request, []byte("acct")) && chunks.Add(1)%5 == 1
		})

		moved, errs := make([]bool, transfers), make([]error, transfers)
		var wg sync.WaitGroup
		for worker := range callers {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(worker)))
				for i := worker; i < transfers; i += callers {
					moved[i], errs[i] = shop.Transfer(ctx, "payer"+strconv.Itoa(random.IntN(payers)), strconv.Itoa(i), 1)
				}
			})
		}
		wg.Wait()

		pipe := s.Client().Pipeline()
		for i := range transfers {
			pipe.HIncrBy(ctx, "test:{bank}:acct:"+strconv.Itoa(i), "balance", 0)
		}
		var total, ranUnheard int64
		for i, reply := range must(pipe.Exec(ctx)) {
			got := reply.(*redis.IntCmd).Val()
			if total += got; got > 1 || errs[i] == nil && moved[i] != (got == 1) || errs[i] != nil && !errors.Is(errs[i], rediskit.ErrUnavailable) {
				t.Fatalf("transfer %d returned %v, %v and moved %d", i, moved[i], errs[i], got)
			}
			if errs[i] != nil {
				ranUnheard += got
			}
		}
		for i := range payers {
			left := must(office.Deposit(ctx, "payer"+strconv.Itoa(i), 0))
			if total += left; left < 0 {
				t.Errorf("payer %d has %d", i, left)
			}
		}
		if total != payers*funds || lossy != (ranUnheard > 0) {
			t.Errorf("lossy %v: the total is %d, and %d ran without a reply", lossy, total, ranUnheard)
		}
	}
}

func TestRetryOutlivesALostReply(t *testing.T) {
	t.Parallel()
	proxy := redistest.Real(t).Proxy()
	scripts := must(NewRedisScripts(redistest.Kit(t, redistest.Dial(t, proxy.Addr))))
	must(scripts.Exact(t.Context(), 1, 2, 3))
	var lost atomic.Bool
	proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("exact")) && !lost.Swap(true) })
	equal(t, append(all(scripts.Exact(t.Context(), 1, 2, 3)), lost.Load()), "1 2 4", nil, true)
}

func TestParametersArriveTyped(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
		ctx, scripts := t.Context(), must(NewRedisScripts(kit))
		const hostile = "]]'\" end --\n"
		equal(t, all(scripts.Kinds(ctx, []int{1, 2}, hostile, true, 0.3, Notice{"é", 10}, new(100), time.Second, "a", "")),
			113, hostile+"é", 0.15, []string{"a", ""}, 2*time.Second, nil)
		equal(t, all(scripts.Kinds(ctx, nil, "", false, 8, Notice{}, nil, 0)), 1000, "off", 4.0, []string{}, time.Duration(0), nil)
	})
}

func TestNumbersAreExactOrRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
		ctx, scripts := t.Context(), must(NewRedisScripts(kit))
		equal(t, all(scripts.Exact(ctx, math.MaxUint64, 1_798_000_000_123_456, 1e13)), "18446744073709551615 1798000000123456 10000000000001", nil)
		fails(t, all(scripts.Exact(ctx, 1, 1, 1e14)), nil, "step: 100000000000000 is not a whole number within")
		fails(t, all(must(NewRedisShop(kit)).Transfer(ctx, "a", "b", 1<<53+1)), nil, "cents: 9007199254740993")
		fails(t, all(scripts.Kinds(ctx, nil, "", false, 0, Notice{"99999999999999999999", -1<<53 - 1}, nil, 0)), nil, "n: 9007199254740993")
	})
}

func TestRepliesFitOrFail(t *testing.T) {
	everywhere(t, func(t *testing.T, kit *rediskit.Kit, _ redis.UniversalClient) {
		ctx, scripts := t.Context(), must(NewRedisScripts(kit))
		equal(t, all(scripts.Int(ctx, `"7"`)), int64(7), true, nil)
		equal(t, all(scripts.Int(ctx, `false`)), int64(0), false, nil)
		equal(t, all(scripts.Int(ctx, `[7, false]`)), int64(7), false, nil)
		equal(t, all(scripts.Two(ctx, `["a"]`)), "a", []int(nil), nil)
		equal(t, all(scripts.Notices(ctx, `[["text", "a", "seq", 1], "{\"Seq\": 2}"]`)), []Notice{{"a", 1}, {"", 2}}, nil)
		equal(t, all(scripts.Notices(ctx, `"{}"`)), []Notice{}, nil)
		equal(t, all(scripts.Account(ctx, "nobody")), (*Account)(nil), nil)

		fails(t, all(scripts.Int(ctx, `"seven"`)), wire.ErrMismatch, `got the text "seven", want int64, in storetest`)
		fails(t, all(scripts.Bool(ctx, `-1`)), wire.ErrMismatch, "got -1, want bool")
		fails(t, all(scripts.Two(ctx, `["a", [1], 3]`)), wire.ErrMismatch, "got a list of 3, want a list of 2")
		fails(t, all(scripts.Two(ctx, `["a", [1, "x"]]`)), wire.ErrMismatch, "want int, in element 2, in element 2")
		fails(t, all(scripts.Two(ctx, `[]`)), wire.ErrMissing, "in element 1")
		fails(t, all(scripts.Notices(ctx, `[["seq", "x"]]`)), wire.ErrMismatch, `in field "seq"`)
		fails(t, all(scripts.Bool(ctx, `{"err": "FROZEN the account"}`)), nil, "Scripts.Bool: FROZEN the account")
	})
}

func TestRedisReportsTheFilesOwnLine(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	must(must(NewRedisOffice(s.Kit())).Deposit(t.Context(), "ann", 5))
	check(t, s.Client().Set(t.Context(), "test:{bank}:acct:text", "x", 0).Err())
	fails(t, all(must(NewRedisShop(s.Kit())).Transfer(t.Context(), "ann", "text", 1)), nil, "user_script:5")
}
