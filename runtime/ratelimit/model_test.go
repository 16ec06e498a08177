package ratelimit

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// use is permits that a call spent, at a time in microseconds.
type use struct{ at, permits int64 }

// model is the plainest statement of each algorithm: a function of all that was admitted before.
type model struct {
	cfg  Config
	uses []use
}

func (m *model) admits(now, cost int64) bool {
	count, period := m.cfg.Rate.Count, micros(m.cfg.Rate.Per)
	switch m.cfg.Algorithm {
	case Token:
		return m.level(now)+cost*period <= m.cfg.Burst*period
	case Leaky:
		return m.level(now) <= m.cfg.Burst*period
	}
	slot := (period + 31) / 32
	for _, u := range m.uses {
		if m.cfg.Algorithm == Log && now-u.at < period ||
			m.cfg.Algorithm == Fixed && now/period == u.at/period ||
			m.cfg.Algorithm == Sliding && now/slot-u.at/slot <= 32 {
			cost += u.permits
		}
	}
	return cost <= count
}

// level returns the bucket's level times the period, which is a whole number.
func (m *model) level(now int64) (level int64) {
	uses := append(slices.Clip(m.uses), use{at: now})
	last := uses[0].at
	for _, u := range uses {
		level = max(level-(u.at-last)*m.cfg.Rate.Count, 0) + u.permits*micros(m.cfg.Rate.Per)
		last = u.at
	}
	return level
}

func randomConfig(random *rand.Rand, algorithm Algorithm) Config {
	periods := []time.Duration{7 * time.Millisecond, time.Second, 30 * time.Second, 24 * time.Hour}
	cfg := Config{Algorithm: algorithm, Rate: Rate{1 + random.Int64N(40), periods[random.IntN(len(periods))]}}
	if algorithm.isBucket() {
		cfg.Burst = 1 + random.Int64N(40)
	}
	return cfg
}

// randomPause is mostly a small part of the period, and now and then more than all of it.
func randomPause(random *rand.Rand, cfg Config) int64 {
	parts := []int64{1000, 300, 100, 50, 20, 20, 10, 10, 4, 1}
	return random.Int64N(3 * micros(cfg.Rate.Per) / 2 / parts[random.IntN(len(parts))])
}

func randomCost(random *rand.Rand, cfg Config) int64 {
	if random.IntN(4) > 0 {
		return 1
	}
	return 1 + random.Int64N(cfg.capacity())
}

func seeds(t *testing.T, client redis.UniversalClient) uint64 {
	n := uint64(6)
	if client.ConfigGet(t.Context(), "port").Err() != nil {
		n = 1 // the embedded server compiles a script anew for each call
	}
	if redistest.Long() {
		n *= 25
	}
	return n
}

func TestAlgorithmsMatchTheirModels(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		for seed := range seeds(t, client) {
			random := rand.New(rand.NewPCG(seed, uint64(algorithm)))
			cfg := randomConfig(random, algorithm)
			r, models := newRig(t, client, cfg), map[string]*model{"a": {cfg: cfg}, "b": {cfg: cfg}}
			for step := range 120 {
				r.advance(randomPause(random, cfg))
				var reqs []sentRequest
				for range 1 + random.IntN(8) {
					req := r.request([]string{"a", "a", "a", "b"}[random.IntN(4)], randomCost(random, cfg))
					req.detailed = algorithm == Leaky || step%2 == 0
					reqs = append(reqs, req)
				}
				for i, v := range r.send(reqs...) {
					if fault := models[reqs[i].key].judge(r.now, reqs[i].request, v); fault != "" {
						t.Fatalf("seed %d, %+v, step %d, %+v: %s: %+v", seed, cfg, step, reqs[i].request, fault, v)
					}
				}
			}
		}
	})
}

// judge records the verdict and says what is wrong with it. It allows a microsecond for rounding.
func (m *model) judge(now int64, req request, v verdict) string {
	if admitted := v.retry == 0; admitted != m.admits(now, req.cost) {
		return "the model decides otherwise"
	}
	if retryAt := now + micros(v.retry); v.retry > 0 {
		if !m.admits(retryAt, req.cost) || m.admits(max(retryAt-2, now), req.cost) {
			return "the retry time is not the first at which the model admits it"
		}
		return ""
	}
	if m.cfg.Algorithm == Leaky && (v.delay-time.Duration(m.level(now)/m.cfg.Rate.Count)*time.Microsecond).Abs() > 3*time.Microsecond {
		return "its turn is not when the queue has drained"
	}
	m.uses = append(m.uses, use{now, req.cost})
	if req.detailed && m.cfg.Algorithm != Leaky && (!m.admits(now, v.remaining) || m.admits(now, v.remaining+1)) {
		return "the model has another number of permits left"
	}
	return ""
}

// excess returns by how many permits the uses exceed the algorithm's promise, at worst.
func excess(cfg Config, uses []use) (worst float64) {
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.at, b.at) })
	period := micros(cfg.Rate.Per)
	for i, first := range uses {
		var sum int64
		for _, last := range uses[i:] {
			sum += last.permits
			bound, refilled := float64(cfg.Rate.Count), float64(last.at-first.at)*float64(cfg.Rate.Count)/float64(period)
			if cfg.Algorithm == Token {
				bound = float64(cfg.Burst) + refilled
			} else if cfg.Algorithm == Leaky {
				bound = float64(last.permits) + refilled
			} else if last.at-first.at >= period || cfg.Algorithm == Fixed && last.at/period != first.at/period {
				break
			}
			worst = max(worst, float64(sum)-bound)
		}
	}
	return worst
}

// Leased permits are spent as late as they may be, and others come back late and out of order.
func TestLeasesAndReturnsKeepTheBound(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		for seed := range seeds(t, client) {
			random := rand.New(rand.NewPCG(seed, 100+uint64(algorithm)))
			cfg := Config{Algorithm: algorithm, Rate: Rate{20 + random.Int64N(200), time.Second}}.withDefaults()
			if algorithm != Leaky && seed%3 != 2 {
				cfg.Lease = 2 + random.Int64N(cfg.capacity()/2)
			}
			r := newRig(t, client, cfg)
			var uses []use
			var unused []refund
			for range 200 {
				r.advance(randomPause(random, cfg) / int64(1+random.IntN(8)))
				cost := randomCost(random, cfg)
				v := r.take(cost)
				if v.retry == 0 && random.IntN(4) == 0 {
					unused = append(unused, refund{permits: cost, receipt: v.receipt})
				} else if v.retry == 0 {
					uses = append(uses, use{r.now + micros(v.delay), cost})
				}
				for _, b := range r.leased {
					spent, life := min(random.Int64N(2*b.left), b.left), b.expires-(b.resets-v.reset)
					uses = append(uses, use{r.now + micros(life) - 1, spent})
					unused = append(unused, refund{permits: b.left - spent, receipt: b.receipt})
				}
				for r.leased = nil; len(unused) > 0 && random.IntN(3) == 0; {
					i := random.IntN(len(unused))
					r.giveBack(unused[i].permits, unused[i].receipt)
					unused = slices.Delete(unused, i, i+1)
				}
			}
			if over := excess(cfg, uses); over > 0.001 || len(uses) < 20 {
				t.Fatalf("seed %d, %+v: %d calls were admitted, %.3f permits over the bound", seed, cfg, len(uses), over)
			}
		}
	})
}

func TestSeventeenPerThirtySecondsCalledSteadily(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, client redis.UniversalClient, algorithm Algorithm) {
		cfg := Config{Algorithm: algorithm, Rate: Rate{17, 30 * time.Second}}.withDefaults()
		r := newRig(t, client, cfg)
		var uses []use
		for range 200 {
			r.advance(750_000)
			if v := r.take(1); v.retry == 0 {
				uses = append(uses, use{r.now + micros(v.delay), 1})
			}
		}
		if over := excess(cfg, uses); over > 0.001 || len(uses) < 5*17*9/10 {
			t.Fatalf("%d calls were admitted in five periods, %.3f over the bound", len(uses), over)
		}
	})
}
