package ratelimit

import (
	"fmt"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

func TestRefusedCallGivesItsPermitsBack(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		kit, trips := counted(t, server)
		for _, algorithm := range unpaced {
			wide := mustNew(t, kit, "wide", Config{Algorithm: algorithm, Rate: Rate{10, ages}})
			narrow := mustNew(t, kit, "narrow", Config{Algorithm: algorithm, Rate: Rate{1, ages}})
			call := func() error {
				_, err := TakeAll(t.Context(), wide.For("").Cost(3), narrow.For("ann"))
				return err
			}
			expect(t, call(), nil)
			expect(t, call(), ErrLimited)
			before := trips.Load()
			if expect(t, call(), ErrLimited); trips.Load() != before {
				t.Errorf("%v: a known refusal took %d round trips", algorithm, trips.Load()-before)
			}
			if got := remaining(t, wide, ""); got != 7 {
				t.Errorf("%v: %d permits are left, want 7", algorithm, got)
			}
		}
	})
}

func TestRefusalOverABorrowedPermitIsCheckedAgain(t *testing.T) {
	t.Parallel()
	limiters := fleet(t, redistest.Embedded(t).Kit, "api", Config{Rate: Rate{1, ages}})
	other := mustNew(t, redistest.Embedded(t).Kit(), "other", Config{})
	borrowed, err := TakeAll(t.Context(), limiters[0].For(""))
	expect(t, err, nil)
	call := func() error {
		_, err := TakeAll(t.Context(), limiters[1].For(""), other.For(""))
		return err
	}
	expect(t, call(), ErrLimited)
	borrowed.GiveBack(t.Context())
	redistest.Eventually(t, "the other instance gets the permit", func() bool { return call() == nil })

	borrowed.GiveBack(t.Context())
	expect(t, limiters[2].Take(t.Context(), ""), ErrLimited)
}

func TestOnlyTheNamedLimitersRefusalGivesBack(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	outer, later := mustNew(t, kit, "outer", Config{Rate: Rate{5, ages}}), mustNew(t, kit, "later", Config{Rate: Rate{1, time.Hour}})
	expect(t, later.Take(t.Context(), ""), nil)
	refusal := fmt.Errorf("load: %w", later.Take(t.Context(), ""))

	grant, err := TakeAll(t.Context(), outer.For(""))
	expect(t, err, nil)
	grant.GiveBackIfRefused(t.Context(), nil, later)
	grant.GiveBackIfRefused(t.Context(), refusal, outer)
	kept := remaining(t, outer, "")
	grant.GiveBackIfRefused(t.Context(), refusal, later)
	if returned := remaining(t, outer, ""); kept != 4 || returned != 5 {
		t.Errorf("%d permits were left, and then %d; want 4 and 5", kept, returned)
	}
}
