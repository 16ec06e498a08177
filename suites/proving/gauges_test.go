//go:build unix

package proving

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// longSoak is the least that leaves the longest lifetime, 90 s, inside the first third.
const longSoak = 5 * time.Minute

// gauge is a figure that must stay flat, sampled through the soak.
type gauge struct {
	name    string
	slack   int // how much it may rise, on top of a quarter
	samples []int
}

// check compares the last third with the middle one; in the first, lifetimes are still filling up.
// Medians leave out what a fault piles up for a moment.
func (g *gauge) check(t *testing.T) {
	third := len(g.samples) / 3
	if third == 0 {
		t.Fatalf("%s has only %d samples", g.name, len(g.samples))
	}
	median := func(from int) int { return slices.Sorted(slices.Values(g.samples[from : from+third]))[third/2] }
	middle, last := median(third), median(2*third)
	t.Logf("%s: %d, %d and %d by thirds, %d at most", g.name, median(0), middle, last, slices.Max(g.samples))
	slack := g.slack
	if *soakFor < longSoak {
		slack *= 10 // a third is no longer than one fault, and the pools are still filling
	}
	if last > middle+middle/4+slack {
		t.Errorf("%s grew from %d to %d", g.name, middle, last)
	}
}

// keyKind finds the first word after a key's namespace, such as "~session" or "commands".
var keyKind = regexp.MustCompile(`^[^:]*:\{?(~?[A-Za-z.]+)`)

// keyCounts is samples of how many keys of each kind Redis holds.
type keyCounts []map[string]int

func (k *keyCounts) sample(r *rig) {
	masters := []string{r.server.Addr}
	if r.server.Nodes != nil {
		masters = r.server.Addrs()
	}
	counts := map[string]int{}
	for _, addr := range masters {
		client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience})
		for _, key := range must(client.Keys(context.Background(), "*").Result()) {
			kind := "other"
			if found := keyKind.FindStringSubmatch(key); found != nil {
				kind = found[1]
			}
			counts[kind]++
			counts["(all)"]++
		}
		client.Close()
	}
	*k = append(*k, counts)
}

// check takes each kind apart, so that a slow leak cannot hide behind the others.
func (k keyCounts) check(t *testing.T) {
	kinds := map[string]int{}
	for _, counts := range k {
		maps.Copy(kinds, counts)
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		g := gauge{name: "keys " + kind, slack: 20 * *soakProcesses}
		for _, counts := range k {
			g.samples = append(g.samples, counts[kind])
		}
		g.check(t)
	}
}
