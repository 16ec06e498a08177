package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
)

const (
	bloomKeys   = 100_000
	bloomBits   = 958_505 // for 1%
	bloomProbes = 7
)

// Guarded is a table behind a bloom filter.
type Guarded interface {
	//redis:bloom n=1e5 fp=0.01
	Has(ctx context.Context, id int64) (bool, error)
	//redis:bloom add=Has(id)
	Insert(ctx context.Context, id int64) error
}

type fullTable struct{}

func (fullTable) Has(context.Context, int64) (bool, error) { return true, nil }
func (fullTable) Insert(context.Context, int64) error      { return nil }

// filters returns a full filter of ours, and a function that probes one made by hand in one pipeline.
func filters(e *env) (*RedisGuarded, func(ctx context.Context, id int64, set bool) (bool, error)) {
	ours, rdb, bitmap := must(NewRedisGuarded(e.kit(), fullTable{})), e.goRedis(), make([]byte, bloomBits/8+1)
	probes := func(id int64) (bits [bloomProbes]int64) {
		hash := xxhash.Sum64String(strconv.FormatInt(id, 10))
		for i := range bits {
			bits[i] = int64((hash>>32 + uint64(i)*uint64(uint32(hash))) % bloomBits)
		}
		return bits
	}
	check(ours.RebuildHasBloom(ctx, func(yield func(int64, error) bool) {
		for id := int64(0); id < bloomKeys && yield(id, nil); id++ {
			for _, bit := range probes(id) {
				bitmap[bit/8] |= 0x80 >> (bit % 8)
			}
		}
	}))
	check(rdb.Set(ctx, "filter", bitmap, 0).Err())
	return ours, func(ctx context.Context, id int64, set bool) (bool, error) {
		pipe, all := rdb.Pipeline(), true
		for _, bit := range probes(id) {
			if set {
				pipe.SetBit(ctx, "filter", bit, 1)
			} else {
				pipe.GetBit(ctx, "filter", bit)
			}
		}
		replies, err := pipe.Exec(ctx)
		for _, reply := range replies {
			all = all && reply.(*redis.IntCmd).Val() == 1
		}
		return all, err
	}
}

func init() {
	register(
		row{work: "Bloom: an absent key", targets: byHand, sides: func(e *env) []side {
			ours, probe := filters(e)
			// One key in a hundred gets through, so a run of them means that a filter is off.
			absent := func(has func(context.Context, int64) (bool, error)) func(ctx context.Context, worker, n int) error {
				streaks := make([]int, e.goroutines)
				return func(ctx context.Context, worker, n int) error {
					found, err := has(ctx, int64(worker+1)<<32+int64(n))
					if streaks[worker]++; !found {
						streaks[worker] = 0
					} else if streaks[worker] > 8 {
						return errors.New("absent keys get through")
					}
					return err
				}
			}
			return []side{
				{"rediskit", absent(ours.Has)},
				{"go-redis GETBITs", absent(func(ctx context.Context, id int64) (bool, error) { return probe(ctx, id, false) })},
			}
		}},
		row{work: "Bloom: an add", targets: byHand, sides: func(e *env) []side {
			ours, probe := filters(e)
			return []side{
				{"rediskit", func(ctx context.Context, worker, n int) error { return ours.Insert(ctx, int64(worker+1)<<32+int64(n)) }},
				{"go-redis SETBITs", func(ctx context.Context, worker, n int) error {
					_, err := probe(ctx, int64(worker+1)<<32+int64(n), true)
					return err
				}},
			}
		}},
	)
}
