package writebehind

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// chain is what a page holds for one key, oldest first.
type chain struct {
	key      string
	steps    []step
	attempts int // failed ones, of the first step
}

// step is one call to apply, last, after those that it makes needless.
type step struct {
	sink    *sink
	entries []entry
}

// job is one call on the sink: the first steps of one chain, or of many if it is a bulk call.
type job struct {
	sink   *sink
	bulk   bool
	shares []share
	split  bool // the bulk call failed
}

type share struct {
	chain *chain
	steps int
}

// applyPage works in rounds, each of which takes the oldest steps of every chain.
func (p *pass) applyPage(ctx context.Context, entries []entry) {
	chains, singly := p.chainsOf(entries), map[*sink]bool{}
	for jobs := jobsOf(chains, singly); len(jobs) > 0 && ctx.Err() == nil; jobs = jobsOf(chains, singly) {
		var taken atomic.Int64
		var workers sync.WaitGroup
		for range min(p.workers, len(jobs)) {
			workers.Go(func() {
				for i := taken.Add(1); i <= int64(len(jobs)) && p.leased(ctx); i = taken.Add(1) {
					p.runJob(ctx, jobs[i-1])
				}
			})
		}
		workers.Wait()
		for _, j := range jobs {
			singly[j.sink] = singly[j.sink] || j.split
		}
	}
}

func (p *pass) chainsOf(entries []entry) (chains []*chain) {
	byKey := map[string]*chain{}
	for _, e := range entries {
		s := p.sinks[e.method]
		switch {
		case p.held[e.key]:
			continue
		case e.wait > 0:
			p.held[e.key], p.next = true, min(p.next, e.wait)
			continue
		case s == nil || e.version != version:
			p.held[e.key] = true
			p.hub.Report(eventUnknown, p.name, fmt.Errorf("method %s, format %s", e.method, e.version))
			continue
		}
		c := byKey[e.key]
		if c == nil {
			c = &chain{key: e.key, attempts: e.attempts}
			byKey[e.key], chains = c, append(chains, c)
		}
		c.add(s, e)
	}
	return chains
}

func (c *chain) add(s *sink, e entry) {
	if n := len(c.steps); n > 0 && s.kind == Replaces && c.steps[n-1].sink == s {
		c.steps[n-1].entries = append(c.steps[n-1].entries, e)
		return
	}
	c.steps = append(c.steps, step{s, []entry{e}})
}

// jobsOf returns the next round. A call that has failed goes alone, and so do
// those of the sinks whose bulk call failed, so that a bad one holds up no other key.
func jobsOf(chains []*chain, singly map[*sink]bool) (jobs []*job) {
	bulks := map[*sink]*job{}
	for _, c := range chains {
		if len(c.steps) == 0 {
			continue
		}
		s := c.steps[0].sink
		if !s.hasBulk || singly[s] || c.attempts > 0 {
			jobs = append(jobs, &job{sink: s, shares: []share{{c, 1}}})
			continue
		}
		if bulks[s] == nil {
			bulks[s] = &job{sink: s, bulk: true}
			jobs = append(jobs, bulks[s])
		}
		// One upsert cannot set a row twice, but a log takes any number of lines.
		n := 1
		for s.kind == Adds && n < len(c.steps) && c.steps[n].sink == s {
			n++
		}
		bulks[s].shares = append(bulks[s].shares, share{c, n})
	}
	return jobs
}

// contents returns the arguments of all the job's calls, the positions among
// them of those to apply, and the calls as settle.lua takes them.
func (j *job) contents() (args []string, positions []int, ids []any) {
	for _, share := range j.shares {
		for _, s := range share.chain.steps[:share.steps] {
			for i, e := range s.entries {
				if i < len(s.entries)-1 {
					e.id = "~" + e.id
				}
				args, ids = append(args, e.args), append(ids, e.key, e.id)
			}
			positions = append(positions, len(args)-1)
		}
	}
	return args, positions, ids
}
