package command

import (
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/wire"
)

// Scored is a member of a sorted set and its score.
type Scored[M any] struct {
	Member M
	Score  float64
}

// AsScored reads the reply of ZPOPMIN, ZPOPMAX or a range WITHSCORES, in its order.
func AsScored[M any](member wire.Decoder[M]) wire.Decoder[[]Scored[M]] {
	return func(value any) ([]Scored[M], error) {
		items, ok := flatten(value).([]any)
		if !ok || len(items)%2 != 0 {
			return nil, fmt.Errorf("%w: want members and their scores", wire.ErrMismatch)
		}
		list := make([]Scored[M], len(items)/2)
		for i := range list {
			var err error
			if list[i].Member, err = member(items[2*i]); err != nil {
				return nil, err
			}
			if list[i].Score, err = wire.AsFloat[float64](items[2*i+1]); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
}

// AsScores reads what [AsScored] does into a map.
func AsScores[M comparable, S any](member wire.Decoder[M], score wire.Decoder[S]) wire.Decoder[map[M]S] {
	return func(value any) (map[M]S, error) { return wire.AsMap(member, score)(flatten(value)) }
}

// flatten turns RESP3's list of pairs into RESP2's list.
func flatten(value any) any {
	pairs, _ := value.([]any)
	flat := make([]any, 0, 2*len(pairs))
	for _, item := range pairs {
		pair, ok := item.([]any)
		if !ok {
			return value
		}
		flat = append(flat, pair...)
	}
	if len(flat) == 0 {
		return value
	}
	return flat
}
