package ratelimit

import (
	"bytes"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestOutagePolicies(t *testing.T) {
	t.Parallel()
	proxy := redistest.Real(t).Proxy()
	var kits []*rediskit.Kit
	for range 4 {
		kits = append(kits, redistest.Kit(t, redistest.Dial(t, proxy.Addr)))
	}
	fleets := map[Config][]*Limiter{}
	want := map[Config]int64{{Outage: Allow}: 80, {Outage: Deny}: 0, {Algorithm: Sliding}: 40, {Algorithm: Log}: 40, {Algorithm: Fixed}: 40, {Algorithm: Token}: 40}
	for id := range want {
		for _, kit := range kits {
			fleets[id] = append(fleets[id], mustNew(t, kit, "api", Config{Algorithm: id.Algorithm, Outage: id.Outage, Rate: Rate{40, ages}}))
		}
	}
	for _, limiters := range fleets {
		for _, l := range limiters {
			redistest.Eventually(t, "each instance knows of four", func() bool { return l.budget.peers.instances() == 4 })
		}
	}

	proxy.Refuse(true)
	for id, limiters := range fleets {
		if got := rush(t, limiters, 20, ann); got != want[id] {
			t.Errorf("%+v: %d calls were admitted, want %d", id, got, want[id])
		}
	}
	local, denying := fleets[Config{}][0], fleets[Config{Outage: Deny}][0]
	if first, second := remaining(t, local, "bob"), remaining(t, local, "bob"); first != 10 || second != 10 {
		t.Errorf("another caller has %d permits, and then %d; want 10", first, second)
	}
	expect(t, denying.Take(t.Context(), "bob"), rediskit.ErrUnavailable)
	if redistest.Events(kits[0], "ratelimit.outage") == 0 {
		t.Error("the outage was not reported")
	}

	proxy.Refuse(false)
	redistest.Eventually(t, "Redis decides again", func() bool { return denying.Take(t.Context(), "ann") == nil })
}

func TestFrozenServerDoesNotHoldCalls(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	l := mustNew(t, server.Kit(rediskit.WithTimeout(50*time.Millisecond)), "api", Config{Rate: Rate{5, ages}})
	server.Freeze()
	defer server.Thaw()
	if got := rush(t, []*Limiter{l}, 20, ann); got != 5 {
		t.Errorf("a limit of 5 admitted %d", got)
	}
}

func TestAnOutageGivesNoSecondBudget(t *testing.T) {
	t.Parallel()
	for _, algorithm := range unpaced {
		proxy := redistest.Real(t).Proxy()
		l := mustNew(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), "api", Config{Algorithm: algorithm, Rate: Rate{10, ages}})
		everyone := func(int) string { return "" }
		before := rush(t, []*Limiter{l}, 7, everyone)
		proxy.Refuse(true)
		if during := rush(t, []*Limiter{l}, 20, everyone); before != 7 || during != 3 {
			t.Errorf("%v: a limit of 10 admitted %d, and then %d without Redis", algorithm, before, during)
		}
	}
}

func TestLostReplyCountsOnce(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	proxy, cfg := server.Proxy(), Config{Rate: Rate{10, ages}}
	l := mustNew(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), "api", cfg)
	expect(t, l.Take(t.Context(), "ann"), nil)
	proxy.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("~limit:")) })
	expect(t, l.Take(t.Context(), "ann"), nil)
	if got := remaining(t, mustNew(t, server.Kit(), "api", cfg), "ann"); got != 8 {
		t.Errorf("two calls left %d of 10 permits", got)
	}
}

func TestHeadcountOutlastsAnEmptyServer(t *testing.T) {
	var count headcount
	for _, step := range [][2]int64{{4, 4}, {1, 4}, {4, 4}, {2, 4}, {2, 4}, {2, 2}} {
		if count.record(step[0]); count.instances() != step[1] {
			t.Errorf("after a count of %d it believes in %d instances, want %d", step[0], count.instances(), step[1])
		}
	}
}

func TestMetersTogetherKeepTheRate(t *testing.T) {
	for _, algorithm := range algorithms {
		// With 50 instances a share is less than one permit, and with 8 less than the cost.
		for _, c := range []struct{ instances, cost int64 }{{1, 1}, {4, 1}, {50, 1}, {8, 10}} {
			cfg := Config{Algorithm: algorithm, Rate: Rate{20, time.Second}}.withDefaults()
			var m meter
			var uses []use
			for now := time.Duration(0); now < time.Minute; now += 5 * time.Millisecond {
				if v := m.take(cfg, c.instances, &request{cost: c.cost, depth: float64(cfg.Burst)}, now); v.retry == 0 {
					uses = append(uses, use{micros(now + v.delay), c.cost * c.instances})
				}
			}
			total, each := int64(len(uses))*c.cost*c.instances, c.cost*c.instances
			if over := excess(cfg, uses); total < 1200*9/10 || total > 1200+max(20, each)+each || over > float64(max(each-20, 0))+0.001 {
				t.Errorf("%v, %+v: %d permits in a minute at 20/s, and %.2f over the bound", algorithm, c, total, over)
			}
		}
	}
}
