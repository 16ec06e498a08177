package ratelimit

import (
	"fmt"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// request asks Redis for the permits of one call.
type request struct {
	key      string
	cost     int64
	depth    float64 // the longest Leaky queue that the call will join
	detailed bool    // the call needs more than yes or no
}

func (r *request) runsWith(other *request) bool {
	return r.key == other.key && r.cost == other.cost && r.depth == other.depth
}

// verdict is the answer to a request. Of an admitted call it has details only if they were asked for.
type verdict struct {
	retry     time.Duration // zero if the call is admitted
	delay     time.Duration // until the call's turn in a Leaky queue
	reset     time.Duration
	remaining int64
	receipt   int64 // tells the algorithm which permits come back
}

// refund returns permits to Redis.
type refund struct {
	key              string
	permits, receipt int64
}

// report is what take.lua says about one run of requests.
type report struct{ admitted, leased, free, reset, receipt, retry int64 }

// ledger is a limit's counters in Redis.
type ledger struct {
	cfg     Config
	scripts scripts
	limit   []any // the arguments of limit.lua
	takes   *hub.Batcher[sentRequest, verdict]
	refunds *hub.Batcher[refund, struct{}]
	peers   *headcount
	onLease func(key string, b *block)
}

// sentRequest is a request with what the batch adds to the first of each run.
type sentRequest struct {
	request
	calls int
	sent  time.Duration

	detailedRuns int // on the first of all
}

func newLedger(h *hub.Hub, cfg Config, peers *headcount, onLease func(key string, b *block)) *ledger {
	l := &ledger{cfg: cfg, scripts: newScripts(cfg.Algorithm, lua("clock")), peers: peers, onLease: onLease}
	for _, n := range []int64{cfg.Rate.Count, cfg.Rate.micros(), cfg.Burst, cfg.Lease, cfg.leaseLife().Microseconds()} {
		l.limit = append(l.limit, strconv.FormatInt(n, 10))
	}
	l.takes = hub.NewBatcher(h, hub.Merge[sentRequest, verdict]{
		Key:    func(r *sentRequest) string { return r.key },
		Build:  l.buildTake,
		Read:   l.readTake,
		OneKey: true,
	})
	l.refunds = hub.NewBatcher(h, hub.Merge[refund, struct{}]{
		Key:    func(r *refund) string { return r.key },
		Build:  l.buildRefund,
		Read:   func(hub.Reply, []refund, []struct{}) error { return nil },
		OneKey: true,
	})
	return l
}

// buildTake folds equal neighbours into runs, so that a hot key costs Redis one update for all its calls.
func (l *ledger) buildTake(reqs []sentRequest) hub.Command {
	runs, first, sent, detailed := 0, &reqs[0], hub.Uptime(), false
	for i := range reqs {
		if r := &reqs[i]; i == 0 || !r.runsWith(&first.request) {
			first, r.sent = r, sent
			runs++
		}
		first.calls++
		detailed = detailed || reqs[i].detailed
	}
	if detailed {
		reqs[0].detailedRuns = runs
	}
	c := l.scripts.take.Begin(runs, len(l.limit)+6)
	for i := 0; i < len(reqs); i += reqs[i].calls {
		c.Args = append(c.Args, &reqs[i].key)
	}
	c.Args = append(append(c.Args, l.limit...), detailed, l.peers.instances())
	for i, run := 0, 1; i < len(reqs); i, run = i+reqs[i].calls, run+1 {
		if r := &reqs[i]; r.calls > 1 || r.cost != 1 || r.depth != float64(l.cfg.Burst) {
			c.Args = append(c.Args, run, r.calls, r.cost, r.depth)
		}
	}
	return c
}

func (l *ledger) readTake(reply hub.Reply, reqs []sentRequest, verdicts []verdict) error {
	numbers, err := integers(reply)
	if err != nil {
		return err
	}
	n := 3 * reqs[0].detailedRuns
	if len(numbers) < n {
		return fmt.Errorf("ratelimit: the reply has %d numbers, want at least %d", len(numbers), n)
	}
	details, exceptions := numbers[:n], numbers[n:]
	for i, index := 0, int64(1); i < len(reqs); i, index = i+reqs[i].calls, index+1 {
		r := report{admitted: int64(reqs[i].calls)}
		if d := details; len(d) > 0 {
			r.free, r.reset, r.receipt, details = d[0], d[1], d[2], d[3:]
		}
		if e := exceptions; len(e) >= 4 && e[0] == index {
			r.admitted, r.leased, r.retry, exceptions = e[1], e[2], e[3], e[4:]
		}
		l.share(r, &reqs[i], verdicts[i:i+reqs[i].calls])
	}
	return nil
}

// share gives each call of a run the verdict that it would have had on its own.
func (l *ledger) share(r report, run *sentRequest, verdicts []verdict) {
	reset := time.Duration(r.reset) * time.Microsecond
	if r.leased > 0 {
		l.onLease(run.key, &block{
			left: r.leased, receipt: r.receipt, unleased: r.free,
			expires: run.sent + l.cfg.leaseLifeUntil(reset), resets: run.sent + reset,
		})
	}
	for i := range verdicts {
		if int64(i) >= r.admitted {
			verdicts[i].retry = time.Duration(max(r.retry, 1)) * time.Microsecond
			continue
		}
		later := (r.admitted-1-int64(i))*run.cost + r.leased
		v := verdict{reset: reset, remaining: r.free + later, receipt: r.receipt}
		if l.cfg.Algorithm.isBucket() {
			v.receipt -= later
		}
		if l.cfg.Algorithm == Leaky {
			// The script rounds up, which must not put a call that found the queue empty to sleep.
			v.delay = (reset - l.cfg.Rate.timeFor(later+run.cost)).Truncate(2 * time.Microsecond)
		}
		verdicts[i] = v
	}
}

func (l *ledger) buildRefund(refunds []refund) hub.Command {
	c := l.scripts.giveBack.Begin(len(refunds), len(l.limit)+2*len(refunds))
	for i := range refunds {
		c.Args = append(c.Args, &refunds[i].key)
	}
	c.Args = append(c.Args, l.limit...)
	for _, r := range refunds {
		c.Args = append(c.Args, r.permits, r.receipt)
	}
	return c
}
