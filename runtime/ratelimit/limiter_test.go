package ratelimit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

func TestBadConfigs(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	for want, cfg := range map[string]Config{
		"0/s; its count":             {Rate: Rate{0, time.Second}},
		"-1/17s; its count":          {Rate: Rate{-1, 17 * time.Second}},
		"5/0s; its period":           {Rate: Rate{Count: 5}},
		"5/60ns; its period":         {Rate: Rate{5, 60}},
		"5/400d; its period":         {Rate: Rate{5, 400 * 24 * time.Hour}},
		"Algorithm(9) is unknown":    {Algorithm: 9},
		"outage policy 3":            {Outage: 3},
		"wait is -1s":                {Wait: -time.Second},
		"sliding algorithm has no":   {Burst: 5},
		"burst is -5":                {Algorithm: Token, Burst: -5},
		"takes more than 366 days":   {Algorithm: Token, Rate: Rate{1, time.Hour}, Burst: 1e12},
		"cannot be paced":            {Algorithm: Leaky, Lease: 5},
		"lease is 101; it must be f": {Lease: 101},
	} {
		if _, err := New(kit, "api", cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := New(kit, "", Config{}); err == nil {
		t.Error("an empty name was accepted")
	}
	if _, err := New(nil, "api", Config{}); err == nil {
		t.Error("a nil Kit was accepted")
	}
}

func TestImpossibleCostFailsAtOnce(t *testing.T) {
	kit, trips := counted(t, redistest.Embedded(t))
	for _, algorithm := range algorithms {
		l := mustNew(t, kit, "api", Config{Algorithm: algorithm, Rate: Rate{20, time.Second}, Wait: time.Hour})
		for _, cost := range []int64{200, 21, -1} {
			if err := l.TakeN(t.Context(), "", cost); !errors.Is(err, ErrCost) || errors.Is(err, ErrLimited) {
				t.Errorf("%v: a cost of %d gave %v", algorithm, cost, err)
			}
		}
		expect(t, l.TakeN(t.Context(), "", 0), nil)
	}
	if trips.Load() != 0 {
		t.Errorf("it took %d round trips", trips.Load())
	}
}

func TestRefusalIsRepeatedLocally(t *testing.T) {
	kit, trips := counted(t, redistest.Embedded(t))
	l := mustNew(t, kit, "api", Config{Rate: Rate{5, time.Hour}})
	for _, by := range []string{"", "ann"} {
		expect(t, l.TakeN(t.Context(), by, 4), nil)
		err := l.TakeN(t.Context(), by, 2)
		expect(t, err, call.ErrRefused)
		if !strings.HasPrefix(err.Error(), "ratelimit: api is over its limit of 5/h; retry after ") {
			t.Errorf("the error reads %q", err)
		}
		before := trips.Load()
		for cost := range int64(3) {
			if again := retryAfter(t, l.TakeN(t.Context(), by, 2+cost)); again > retryAfter(t, err) || again < time.Hour/2 {
				t.Errorf("the retry time went from %v to %v", retryAfter(t, err), again)
			}
		}
		if trips.Load() != before {
			t.Errorf("repeated refusals took %d round trips", trips.Load()-before)
		}
		expect(t, l.Take(t.Context(), by), nil) // a cheaper call still fits
	}
}

func TestCallAfterRetryAfterIsAdmitted(t *testing.T) {
	t.Parallel()
	kit := redistest.Real(t).Kit()
	for _, algorithm := range unpaced {
		l := mustNew(t, kit, "api", Config{Algorithm: algorithm, Rate: Rate{1, 200 * time.Millisecond}})
		var err error
		for err == nil {
			err = l.Take(t.Context(), "ann")
		}
		time.Sleep(retryAfter(t, err))
		expect(t, l.Take(t.Context(), "ann"), nil)
	}
}

func TestWaitBlocksForAPermit(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		limiters := fleet(t, server.Kit, "api", Config{Rate: Rate{5, 100 * time.Millisecond}, Wait: time.Minute})
		start := time.Now()
		if got := rush(t, limiters, 5, ann); got != 20 || time.Since(start) < 300*time.Millisecond {
			t.Errorf("%d of 20 calls were admitted, in %v", got, time.Since(start))
		}
	})
}

func TestWaitThatCannotSucceedRefusesAtOnce(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	short := mustNew(t, kit, "api", Config{Rate: Rate{1, 10 * time.Hour}, Wait: time.Hour})
	long := mustNew(t, kit, "api", Config{Rate: Rate{1, 10 * time.Hour}, Wait: 20 * time.Hour})
	expect(t, short.Take(t.Context(), ""), nil)
	expect(t, short.Take(t.Context(), ""), ErrLimited)

	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	expect(t, long.Take(ctx, ""), ErrLimited)
	cancel()

	ctx, cancel = context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	expect(t, long.Take(ctx, ""), context.Canceled)
}

func TestLeakyQueue(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		kit := server.Kit()
		paced, start := mustNew(t, kit, "paced", Config{Algorithm: Leaky, Rate: Rate{50, time.Second}}), time.Now()
		if got := rush(t, []*Limiter{paced}, 11, ann); got != 11 || time.Since(start) < 199*time.Millisecond {
			t.Errorf("%d of 11 calls were admitted, in %v", got, time.Since(start))
		}

		l := mustNew(t, kit, "slow", Config{Algorithm: Leaky, Rate: Rate{1, time.Hour}, Burst: 1})
		state := func() string { return server.Client().Get(t.Context(), l.budget.keyOf("")).Val() }
		expect(t, l.Take(t.Context(), ""), nil)
		alone := state()

		hurried, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if expect(t, l.Take(hurried, ""), ErrLimited); state() != alone {
			t.Error("a call whose deadline comes before its turn joined the queue")
		}

		ctx, leave := context.WithCancel(t.Context())
		left := make(chan error)
		go func() { left <- l.Take(ctx, "") }()
		redistest.Eventually(t, "a patient call queues", func() bool { return state() != alone })
		expect(t, l.Take(t.Context(), ""), ErrLimited)
		time.Sleep(200 * time.Millisecond) // lets the queued call read its reply
		leave()
		expect(t, redistest.Receive(t, left), context.Canceled)
		redistest.Eventually(t, "its place is given back", func() bool { return state() == alone })
	})
}

func TestKeyLayout(t *testing.T) {
	server := redistest.Embedded(t)
	l := mustNew(t, server.Kit(), "shop.Users:Get", Config{Rate: Rate{1, time.Minute}})
	for _, by := range []string{"", "ann", "{a}:b*", strings.Repeat("x", 200), Join("a/b", "c"), Join("a", "b/c")} {
		expect(t, l.Take(t.Context(), by), nil)
	}
	const id = "shop.Users%3AGet:sliding:1m0s"
	want := []string{
		"test:~instances:" + id,
		"test:~limit:" + id + ":",
		"test:~limit:" + id + ":#aa20c23e3201834050679e1d88941b9a6fed0557c9a705cb2c315e2e63fd486d",
		"test:~limit:" + id + ":%7Ba%7D%3Ab%2A",
		"test:~limit:" + id + ":a%252Fb/c",
		"test:~limit:" + id + ":a/b%252Fc",
		"test:~limit:" + id + ":ann",
	}
	var got []string
	redistest.Eventually(t, "the instance is counted", func() bool {
		got = server.Client().Keys(t.Context(), "*").Val()
		return len(got) == len(want)
	})
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the keys are %q", got)
	}
}
