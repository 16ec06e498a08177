package discovery

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// balancer picks among a fixed list of instances, by their index in it.
type balancer struct {
	ends   []uint64 // running totals of the weights
	stride uint64
	tiers  []tier
}

// tier holds the instances of one weight.
type tier struct {
	weight  float64
	seeds   []uint64
	indexes []int
}

func newBalancer(instances []Instance) balancer {
	var b balancer
	var unit, total uint64
	for _, instance := range instances {
		unit = gcd(unit, uint64(instance.Weight))
	}
	tiers := map[int]int{}
	for i, instance := range instances {
		total += uint64(instance.Weight) / unit
		b.ends = append(b.ends, total)
		at, ok := tiers[instance.Weight]
		if !ok {
			at, tiers[instance.Weight] = len(b.tiers), len(b.tiers)
			b.tiers = append(b.tiers, tier{weight: float64(instance.Weight)})
		}
		t := &b.tiers[at]
		t.seeds, t.indexes = append(t.seeds, xxhash.Sum64String(instance.ID)), append(t.indexes, i)
	}
	// A stride with no factor in common with the total visits every unit of weight
	// once a round, and one near the golden ratio spreads an instance's turns evenly.
	for b.stride = uint64(float64(total)/math.Phi) + 1; gcd(b.stride, total) != 1; {
		b.stride++
	}
	return b
}

// turn returns whose turn the nth call is.
func (b *balancer) turn(n uint64) int {
	total := b.ends[len(b.ends)-1]
	unit := n % total * b.stride % total
	if total == uint64(len(b.ends)) {
		return int(unit)
	}
	i, _ := slices.BinarySearch(b.ends, unit+1)
	return i
}

// owner returns the instance for a key's hash, or -1 if skip rules out all.
//
// This is rendezvous hashing: each instance draws a number from the key and its
// own ID, and the best draw wins. So a change moves only the keys that it must.
func (b *balancer) owner(hash uint64, skip func(int) bool) int {
	winner, best := -1, 0.0
	for i := range b.tiers {
		t := &b.tiers[i]
		index, draw := t.bestDraw(hash, skip)
		if len(b.tiers) == 1 {
			return index
		}
		uniform := (float64(draw>>12) + 0.5) / (1 << 52)
		if score := -t.weight / math.Log(uniform); index >= 0 && score > best {
			winner, best = index, score
		}
	}
	return winner
}

func (t *tier) bestDraw(hash uint64, skip func(int) bool) (index int, best uint64) {
	index = -1
	for i, seed := range t.seeds {
		draw := (hash ^ seed) * 0x9e3779b97f4a7c15
		draw = (draw ^ draw>>32) * 0xd6e8feb86659fd93
		if draw >= best && !skip(t.indexes[i]) {
			index, best = t.indexes[i], draw
		}
	}
	return index, best
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
