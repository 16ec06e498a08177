//go:build unix

package proving

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

var (
	soakFor       = flag.Duration("soak.for", 10*time.Second, "how long the soak makes faults, up to 24h")
	soakSeed      = flag.Uint64("soak.seed", 7, "picks the faults and their lengths")
	soakProcesses = flag.Int("soak.processes", 2, "how many processes use the server, each with two instances")
)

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
	if *soakFor < 5*time.Minute {
		slack *= 5 // a third is no longer than one fault, and the pools are still filling
	}
	if last > middle+middle/4+slack {
		t.Errorf("%s grew from %d to %d", g.name, middle, last)
	}
}

// TestSoak runs the workloads in several processes under random faults. soak.sh is its long form.
func TestSoak(t *testing.T) {
	if *soakFor < 5*time.Second || *soakFor > 24*time.Hour || *soakProcesses < 1 || *soakProcesses > 64 {
		t.Fatal("give -soak.for from 5s to 24h, and -soak.processes from 1 to 64")
	}
	takeTurn(t)
	rig := standalone(t)
	var children []*redistest.Child
	for i := range *soakProcesses {
		children = append(children, redistest.Spawn(t, "TestSoakProcess", fmt.Sprintf("soak%d %s %s", i, rig.proxy.Addr, rig.damage)))
	}
	for _, child := range children {
		child.Await("ready")
	}
	keys := gauge{name: "Redis keys", slack: 200 * len(children)}
	done := map[string]int{}
	random := rand.New(rand.NewPCG(*soakSeed, 0))
	some := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	for end := time.Now().Add(*soakFor); time.Now().Before(end); {
		fault := faults[random.IntN(len(faults))]
		// Emptying the store late would hide a leak of keys.
		empties := strings.HasPrefix(fault.name, "restart") || fault.name == "key eviction"
		if fault.rig != nil || empties && time.Until(end) < *soakFor*5/6 {
			continue
		}
		heal := fault.begin(rig)
		time.Sleep(some(3 * time.Second))
		heal()
		done[fault.name]++
		for range 3 {
			time.Sleep(some(2 * time.Second))
			keys.samples = append(keys.samples, int(must(rig.admin.DBSize(t.Context()).Result())))
		}
	}
	must(0, os.WriteFile(filepath.Join(string(rig.damage), "over"), nil, 0o600))
	t.Logf("seed %d, faults: %v", *soakSeed, done)
	keys.check(t)
	for i, child := range children {
		t.Run(fmt.Sprint("process ", i), func(t *testing.T) { judge(t, child) })
	}
}

// judge reads a child's output to its end, which the child's own patience bounds.
func judge(t *testing.T, child *redistest.Child) {
	heap, goroutines := gauge{name: "heap in KiB", slack: 1024}, gauge{name: "goroutines", slack: 20}
	var other []string
	for line := range child.Lines {
		var kib, count int
		if _, err := fmt.Sscanf(line, "sample %d %d", &kib, &count); err != nil {
			other = append(other, line)
			continue
		}
		heap.samples, goroutines.samples = append(heap.samples, kib), append(goroutines.samples, count)
	}
	if t.Log(strings.Join(other, "\n")); !slices.Contains(other, "PASS") {
		t.Error("the process failed")
	}
	heap.check(t)
	goroutines.check(t)
}

func TestSoakProcess(t *testing.T) {
	arg := strings.SplitN(redistest.ChildArg(t), " ", 3)
	before := runtime.NumGoroutine()
	dial := dialer(redis.UniversalOptions{Addrs: arg[1:2]})
	r := newFleet(t, setup{dial: dial, namespace: arg[0], timeout: faultTimeout, damage: damage(arg[2])}).run(t)
	r.awaitHealthy(1)
	fmt.Println("ready")
	for over := filepath.Join(arg[2], "over"); ; time.Sleep(time.Second) {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		fmt.Println("sample", memory.HeapAlloc>>10, runtime.NumGoroutine())
		if _, err := os.Stat(over); err == nil {
			break
		}
	}
	r.awaitHealthy(2)
	r.finish(t)

	var rounds, healthy int64
	for _, c := range r.cells {
		rounds, healthy = rounds+c.rounds.Load(), healthy+c.healthy.Load()
	}
	fmt.Println(rounds, "rounds,", healthy, "of them undisturbed")
	for deadline := time.Now().Add(patience); runtime.NumGoroutine() > before; time.Sleep(pause) {
		if runtime.GC(); time.Now().After(deadline) {
			stacks := make([]byte, 1<<20)
			t.Fatalf("Close left goroutines:\n%s", stacks[:runtime.Stack(stacks, true)])
		}
	}
}
