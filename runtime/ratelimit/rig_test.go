package ratelimit

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// stoppedClock replaces clock.lua. The test sets the time, and keys expire by it.
const stoppedClock = `
local server = redis
local now = server.call('GET', 'now') + 0
for _, key in ipairs(KEYS) do
  if (server.call('HGET', 'expiry', key) or now + 1) + 0 <= now then
    server.call('DEL', key)
    server.call('HDEL', 'expiry', key)
  end
end
local redis = {pcall = server.pcall}
function redis.call(name, key, ...)
  if name ~= 'PSETEX' and name ~= 'PEXPIRE' then return server.call(name, key, ...) end
  local millis, value = ...
  assert(millis + 0 > 0)
  server.call('HSET', 'expiry', key, string.format('%d', now + (millis - 1) * 1000))
  if value then server.call('SET', key, value) end
end`

// rig runs one limit's scripts at times of the test's choosing, in microseconds.
type rig struct {
	t      *testing.T
	client redis.UniversalClient
	ledger *ledger
	now    int64
	leased []*block
}

func newRig(t *testing.T, client redis.UniversalClient, cfg Config) *rig {
	t.Helper()
	r := &rig{t: t, client: client, now: 1_800_000_000_123_456}
	if err := client.FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	r.configure(cfg)
	r.advance(0)
	return r
}

func (r *rig) configure(cfg Config) {
	r.t.Helper()
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		r.t.Fatal(err)
	}
	h := (*hub.Hub)(redistest.Kit(r.t, r.client))
	r.ledger = newLedger(h, cfg, new(headcount), func(_ string, b *block) { r.leased = append(r.leased, b) })
	r.ledger.scripts = newScripts(cfg.Algorithm, stoppedClock)
}

func (r *rig) advance(micros int64) {
	r.t.Helper()
	r.now += micros
	if err := r.client.Set(r.t.Context(), "now", r.now, 0).Err(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) request(key string, cost int64) sentRequest {
	return sentRequest{request: request{key: key, cost: cost, depth: float64(r.ledger.cfg.Burst), detailed: true}}
}

// send makes one command of the requests.
func (r *rig) send(reqs ...sentRequest) (verdicts []verdict) {
	r.t.Helper()
	for _, result := range r.ledger.takes.DoAll(r.t.Context(), reqs) {
		if result.Err != nil {
			r.t.Fatal(result.Err)
		}
		verdicts = append(verdicts, result.Value)
	}
	return verdicts
}

func (r *rig) take(cost int64) verdict { return r.send(r.request("k", cost))[0] }

func (r *rig) giveBack(permits, receipt int64) {
	r.t.Helper()
	if _, err := r.ledger.refunds.Do(r.t.Context(), refund{"k", permits, receipt}); err != nil {
		r.t.Fatal(err)
	}
}

// exhaust returns how many calls of cost 1 are admitted now, up to 200.
func (r *rig) exhaust() (admitted int64) {
	reqs := make([]sentRequest, 200)
	for i := range reqs {
		reqs[i] = r.request("k", 1)
	}
	for _, v := range r.send(reqs...) {
		if v.retry == 0 {
			admitted++
		}
	}
	return admitted
}

var algorithms = []Algorithm{Sliding, Log, Fixed, Token, Leaky}

// eachAlgorithm runs test for each algorithm, on the embedded server and on a real one.
func eachAlgorithm(t *testing.T, test func(*testing.T, redis.UniversalClient, Algorithm)) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		for _, algorithm := range algorithms {
			t.Run(algorithm.String(), func(t *testing.T) { test(t, server.Client(), algorithm) })
		}
	})
}

func micros(d time.Duration) int64 { return d.Microseconds() }
