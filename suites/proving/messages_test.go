//go:build unix

package proving

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/discovery"
	"github.com/rediskitgen/rediskit/runtime/pubsub"
)

// pubsub publishes numbers. None arrives twice, and none is skipped without an ErrGap.
func (f *fleet) pubsub() workload {
	var news *pubsub.Subscription[int64]
	var owed []int64 // acknowledged, and neither received nor excused by a gap
	var owedSince time.Time
	var seen [1024]int64
	receive := func(ctx context.Context, upTo int64) error {
		ctx, cancel := context.WithTimeout(ctx, 2*pause)
		defer cancel()
		for {
			m, err := news.Next(ctx)
			switch slot := &seen[m.Value%int64(len(seen))]; {
			case errors.Is(err, pubsub.ErrGap):
				owed = nil
			case errors.Is(err, context.DeadlineExceeded):
				return degraded("no message")
			case err != nil:
				return broken(err)
			case *slot == m.Value:
				return fmt.Errorf("message %d arrived twice", m.Value)
			case len(owed) > 0 && owed[0] < m.Value && f.damage.since(owedSince, unlinked):
				owed = nil
				return degraded("a message was lost between nodes, and its gap may come late")
			case len(owed) > 0 && owed[0] < m.Value:
				return fmt.Errorf("message %d came with no gap for %d", m.Value, owed[0])
			default:
				*slot, owed = m.Value, slices.DeleteFunc(owed, func(n int64) bool { return n == m.Value })
				if m.Value == upTo {
					return nil
				}
			}
		}
	}
	return workload{name: "pub-sub", round: func(ctx context.Context, n int64) (err error) {
		if news == nil {
			if news, err = f.b.store.News(ctx); err != nil {
				return err
			}
		}
		if len(owed) == 0 {
			owedSince = time.Now()
		}
		if err = f.a.store.Announce(ctx, n); err == nil {
			owed = append(owed, n)
		}
		return join(err, receive(ctx, n))
	}}
}

// discovery keeps reaching both instances once it has found them, and in the end sees a third come and go.
func (f *fleet) discovery() workload {
	reaches := func(ctx context.Context, want ...string) error {
		var reached []string
		for range 6 {
			who, err := f.b.peers.Who(ctx)
			if err != nil {
				return degraded(err.Error())
			}
			reached = append(reached, who)
		}
		if slices.Sort(reached); !slices.Equal(slices.Compact(reached), want) {
			return degraded(fmt.Sprintf("did not reach exactly %q", want))
		}
		return nil
	}
	var found, joined bool
	var third *discovery.Registration
	round := func(ctx context.Context, _ int64) error {
		err := reaches(ctx, "a", "b")
		if found {
			return broken(err)
		}
		found = err == nil
		return err
	}
	settle := func(ctx context.Context) error {
		if third == nil {
			third = must(discovery.Register(ctx, f.a.kit, discovery.Instance{Service: "peers", Addr: "c"}))
		}
		if !joined {
			if err := reaches(ctx, "a", "b", "c"); err != nil {
				return err
			}
			joined = true
		}
		return join(third.Close(ctx), reaches(ctx, "a", "b"))
	}
	return workload{"discovery", round, settle}
}
