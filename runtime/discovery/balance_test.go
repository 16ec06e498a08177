package discovery

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func fleet(weights ...int) (instances []Instance) {
	for i, weight := range weights {
		instances = append(instances, Instance{ID: "10.0.0." + strconv.Itoa(i), Weight: weight})
	}
	return instances
}

func owners(instances []Instance, keys int) (ids []string) {
	b := newBalancer(instances)
	for key := range keys {
		ids = append(ids, instances[b.owner(xxhash.Sum64String(strconv.Itoa(key)), func(int) bool { return false })].ID)
	}
	return ids
}

func TestEachRoundGivesExactlyTheWeights(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		weights, total := make([]int, 1+random.IntN(12)), 0
		for i := range weights {
			weights[i] = 1 + random.IntN(20)
			total += weights[i]
		}
		b, turns, start := newBalancer(fleet(weights...)), make([]int, len(weights)), uint64(random.Uint32())
		for n := range uint64(total) {
			turns[b.turn(start+n)]++
		}
		if !slices.Equal(turns, weights) {
			t.Fatalf("weights %v got the turns %v", weights, turns)
		}
	}
}

func TestTurnsInterleave(t *testing.T) {
	b, run := newBalancer(fleet(1000, 999)), 0
	for n := range uint64(4000) {
		if run++; b.turn(n) != b.turn(n+1) {
			run = 0
		}
		if run > 3 {
			t.Fatalf("one instance got %d calls in a row", run)
		}
	}
}

func TestRemovingAnInstanceMovesOnlyItsShareOfKeys(t *testing.T) {
	const keys = 50000
	for _, weights := range [][]int{{1, 1, 1}, slices.Repeat([]int{1}, 10), slices.Repeat([]int{5}, 50), {1, 2, 2, 5}, {3, 1, 1}} {
		instances, total := fleet(weights...), 0
		for _, weight := range weights {
			total += weight
		}
		before, after, moved := owners(instances, keys), owners(instances[1:], keys), 0
		for key := range before {
			if before[key] == after[key] {
				continue
			}
			if moved++; before[key] != instances[0].ID {
				t.Fatalf("weights %v: a key moved between instances that stayed", weights)
			}
		}
		if want := float64(keys*weights[0]) / float64(total); math.Abs(float64(moved)-want) > want/10 {
			t.Errorf("weights %v: %d keys moved, want about %.0f", weights, moved, want)
		}
	}
}

// Clients of different releases must agree on where a key belongs.
func TestPlacementIsFrozen(t *testing.T) {
	var got []byte
	for _, id := range slices.Concat(owners(fleet(1, 1, 1, 1), 12), owners(fleet(1, 2, 3), 12)) {
		got = append(got, id[len(id)-1])
	}
	if want := "132330033222102210012222"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzEntry(f *testing.F) {
	f.Add(`{"v":1,"id":"a","addr":"a:1","weight":2,"token":"t","since":1,"lease":1000}`)
	f.Fuzz(func(t *testing.T, member string) {
		e, err := parseEntry("users", member)
		if err != nil {
			return
		}
		if b := newBalancer([]Instance{e.Instance}); b.turn(1) != 0 || e.Service != "users" {
			t.Errorf("parsed %+v", e)
		}
	})
}
