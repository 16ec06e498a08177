package cache_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

type access struct {
	id, version int
	write       bool
}

// registers is the model: each row is one register, as if there were no cache.
var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		rows := make([][]porcupine.Operation, 3)
		for _, op := range history {
			id := op.Input.(access).id
			rows[id-1] = append(rows[id-1], op)
		}
		return rows
	},
	Init: func() any { return 1 },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(access)
		return a.write || a.version == state, a.version
	},
}

type history struct {
	clock, versions, hits atomic.Int64

	mu  sync.Mutex
	ops []porcupine.Operation
}

func (h *history) record(call int64, accesses ...access) {
	returned := h.clock.Add(1)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range accesses {
		h.ops = append(h.ops, porcupine.Operation{Input: a, Call: call, Return: returned})
	}
}

func dawdle(n uint64) {
	if n%4 == 0 {
		time.Sleep(time.Duration(n%3000) * time.Microsecond)
	}
}

// act makes one random call and records it.
func (h *history) act(t *testing.T, in *instance, random *rand.Rand) {
	id, version := 1+random.IntN(3), 1+int(h.versions.Add(1))
	commit := func(context.Context) error {
		dawdle(random.Uint64())
		in.src.set(id, version)
		dawdle(random.Uint64())
		return nil
	}
	ctx, trace := rediskit.Trace(t.Context())
	call := h.clock.Add(1)
	switch random.IntN(40) {
	case 0:
		must(t, in.write(ctx, id, commit))
	case 1, 2:
		must(t, in.writeThrough(ctx, id, version, commit))
	case 3:
		_ = in.writeThrough(ctx, id, -1, func(ctx context.Context) error { _ = commit(ctx); return errSource })
	case 4:
		must(t, rediskit.Transaction(ctx, func(ctx context.Context) error {
			must(t, in.write(ctx, id, nothingYet))
			return commit(ctx)
		}))
	case 5, 6, 7, 8, 9:
		rows, err := in.getMany(ctx, id, id%3+1)
		must(t, err)
		for id, r := range rows {
			h.record(call, access{id: id, version: r.Version})
		}
		return
	default:
		r, err := in.GetAhead(ctx, id, in.src.get)
		if err != nil {
			t.Error(err)
			return
		}
		if trace.Source() == rediskit.SourceRedis {
			h.hits.Add(1)
		}
		h.record(call, access{id: id, version: r.Version})
		return
	}
	h.record(call, access{id: id, version: version, write: true})
}

func TestHistoriesAreLinearizable(t *testing.T) {
	t.Parallel()
	calls := 150
	if redistest.Long() {
		calls = 5000
	}
	for topology, start := range map[string]func(testing.TB, ...string) *redistest.Server{"real": redistest.Real, "cluster": redistest.Cluster} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			for name, shape := range shapes {
				src, h := newSource(), new(history)
				var loads atomic.Uint64
				src.onLoad(func(context.Context) error { dawdle(loads.Add(1) * 997); return nil })
				var clients sync.WaitGroup
				for seed := range uint64(3) {
					in := newInstance(t, server.Kit(), src, shape.option, func(_ *spec, c *cache.Config) { c.TTL = 20 * time.Millisecond })
					in.target = shape.target
					for id := 1; id <= 3; id++ { // the last shape's entries
						must(t, in.Evict(t.Context(), id))
					}
					for client := range uint64(3) {
						clients.Go(func() {
							random := rand.New(rand.NewPCG(seed, client))
							for range calls {
								h.act(t, in, random)
							}
						})
					}
				}
				clients.Wait()
				if result := porcupine.CheckOperationsTimeout(registers, h.ops, time.Minute); result != porcupine.Ok {
					t.Errorf("%s: a history of %d operations is %s", name, len(h.ops), result)
				}
				if h.hits.Load() == 0 {
					t.Errorf("%s: no read was a hit, so the history shows nothing", name)
				}
			}
		})
	}
}
