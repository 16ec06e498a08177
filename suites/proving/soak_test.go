//go:build unix

package proving

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

var (
	soakFor       = flag.Duration("soak.for", 10*time.Second, "how long the soak makes faults, up to 24h")
	soakSeed      = flag.Uint64("soak.seed", 7, "picks the faults and their lengths")
	soakProcesses = flag.Int("soak.processes", 2, "how many processes use each Redis")
	soakOn        = flag.String("soak.on", "standalone", "which to run side by side, of standalone,cluster,sentinel")
)

// soakPace fixes the rate of rounds. Were they as fast as the machine allows, the
// number of records that wait for their expiry would follow the machine's load.
const soakPace = 500 * time.Millisecond

// topology is a kind of Redis, and the faults that the soak does to it.
type topology struct {
	rig    func(*testing.T) *rig
	faults []fault
}

var topologies = map[string]topology{
	"standalone": {standalone, slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.rig != nil })},
	"cluster":    {replicatedCluster, faultsNamed("frozen", "slots moving", "one Cluster node down", "Cluster failover")},
	"sentinel":   {sentinel, faultsNamed("frozen", "SCRIPT FLUSH", "out of memory", "Sentinel failover")},
}

func faultsNamed(names ...string) (named []fault) {
	for _, name := range names {
		named = append(named, faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == name })])
	}
	return named
}

// orders is what a process of the soak is told.
type orders struct {
	Self, Processes int
	Addrs           []string
	MasterName, Dir string
}

// TestSoak runs the workloads in several processes under random faults. soak.sh is its long form.
func TestSoak(t *testing.T) {
	if *soakFor < 5*time.Second || *soakFor > 24*time.Hour || *soakProcesses < 1 || *soakProcesses > 64 {
		t.Fatal("give -soak.for from 5s to 24h, and -soak.processes from 1 to 64")
	}
	t.Parallel()
	for name := range strings.SplitSeq(*soakOn, ",") {
		on, ok := topologies[strings.ToLower(strings.TrimSpace(name))]
		if !ok {
			t.Fatalf("-soak.on has %q; give standalone, cluster or sentinel", name)
		}
		t.Run(name, on.soak)
	}
}

func (on topology) soak(t *testing.T) {
	takeTurn(t)
	rig := on.rig(t)
	judge := newJudge(rig.damage)
	processes := make([]process, *soakProcesses)
	var children []*redistest.Child
	for i := range processes {
		told := orders{i, len(processes), rig.options.Addrs, rig.options.MasterName, string(rig.damage)}
		children = append(children, redistest.Spawn(t, "TestSoakProcess", string(must(json.Marshal(told)))))
	}
	var reading sync.WaitGroup
	for i, child := range children {
		child.Await("ready")
		reading.Go(func() { processes[i].read(child, judge) })
	}
	keys := on.disturb(t, rig)
	writeFile(filepath.Join(string(rig.damage), "over"), true)
	reading.Wait() // the children's own patience bounds it
	keys.check(t)
	judge.check(t)
	for i := range processes {
		t.Run(fmt.Sprint("process ", i), processes[i].check)
	}
}

// disturb makes one fault after another, and counts the keys in between.
func (on topology) disturb(t *testing.T, rig *rig) (keys keyCounts) {
	done := map[string]int{}
	random := rand.New(rand.NewPCG(*soakSeed, 0))
	some := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	for end := time.Now().Add(*soakFor); time.Now().Before(end); {
		fault := on.faults[random.IntN(len(on.faults))]
		// Emptying the store late would hide a leak of keys.
		empties := strings.HasPrefix(fault.name, "restart") || fault.name == "key eviction"
		if empties && time.Until(end) < *soakFor*5/6 {
			continue
		}
		heal := fault.begin(rig)
		time.Sleep(some(3 * time.Second))
		heal()
		done[fault.name]++
		// The pause is often longer than the cache's bypass after an outage, so that there are hits to check.
		for range 3 {
			time.Sleep(some(3 * time.Second))
			keys.sample(rig)
		}
	}
	t.Logf("seed %d, faults: %v", *soakSeed, done)
	return keys
}

// judge checks the limits that all processes share.
type judge struct {
	checks map[string]func(span) error // by method

	mu       sync.Mutex
	granted  map[string]int
	problems []error
}

func newJudge(harms damage) *judge {
	j := &judge{checks: map[string]func(span) error{}, granted: map[string]int{}}
	for _, l := range limits {
		j.checks[l.method] = grants(l.most, harms)
	}
	return j
}

func (j *judge) grant(method string, call span) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.granted[method]++
	if err := j.checks[method](call); err != nil && len(j.problems) < 10 {
		j.problems = append(j.problems, fmt.Errorf("limiter %s: %w", method, err))
	}
}

func (j *judge) check(t *testing.T) {
	if t.Log("calls that Redis admitted:", j.granted); len(j.granted) < len(j.checks) {
		t.Error("some limiter admitted nothing")
	}
	for _, problem := range j.problems {
		t.Error(problem)
	}
}

// process is what one child has printed.
type process struct {
	heap, goroutines []int
	other            []string
}

func (p *process) read(child *redistest.Child, j *judge) {
	for line := range child.Lines {
		var method string
		var a, b int64
		if _, err := fmt.Sscanf(line, "sample %d %d", &a, &b); err == nil {
			p.heap, p.goroutines = append(p.heap, int(a)), append(p.goroutines, int(b))
		} else if _, err := fmt.Sscanf(line, "granted %s %d %d", &method, &a, &b); err == nil {
			j.grant(method, span{time.Unix(0, a), time.Unix(0, b)})
		} else {
			p.other = append(p.other, line)
		}
	}
}

func (p *process) check(t *testing.T) {
	if t.Log(strings.Join(p.other, "\n")); !slices.Contains(p.other, "PASS") {
		t.Error("the process failed")
	}
	(&gauge{"heap in KiB", 1024, p.heap}).check(t)
	(&gauge{"goroutines", 20, p.goroutines}).check(t)
}

// TestSoakProcess has two fleets: one in a namespace of its own, and one in that of all processes.
func TestSoakProcess(t *testing.T) {
	var told orders
	must(0, json.Unmarshal([]byte(redistest.ChildArg(t)), &told))
	before := runtime.NumGoroutine()
	s := setup{
		dial:      dialer(redis.UniversalOptions{Addrs: told.Addrs, MasterName: told.MasterName}),
		namespace: fmt.Sprint("own", told.Self), timeout: faultTimeout, pace: soakPace, damage: damage(told.Dir),
	}
	own := newFleet(t, s)
	s.namespace, s.processes, s.shared = "shared", told.Processes, told.Dir
	shared := newFleet(t, s)
	shared.awaitPeers(t)
	runs := map[string]*run{"own": own.run(t, own.otherWorkloads()), "shared": shared.run(t, shared.sharedWorkloads(int64(told.Self)))}
	for _, r := range runs {
		r.awaitHealthy(1)
	}
	fmt.Println("ready")
	for ; !readFile[bool](filepath.Join(told.Dir, "over")); time.Sleep(time.Second) {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		fmt.Println("sample", memory.HeapAlloc>>10, runtime.NumGoroutine())
	}
	for name, r := range runs {
		r.awaitHealthy(2)
		t.Run(name, r.finish)
		var rounds, healthy int64
		for _, c := range r.cells {
			rounds, healthy = rounds+c.rounds.Load(), healthy+c.healthy.Load()
		}
		fmt.Println(rounds, "rounds on", name, "keys,", healthy, "of them undisturbed")
	}
	for deadline := time.Now().Add(patience); runtime.NumGoroutine() > before; time.Sleep(pause) {
		if runtime.GC(); time.Now().After(deadline) {
			stacks := make([]byte, 1<<20)
			t.Fatalf("Close left goroutines:\n%s", stacks[:runtime.Stack(stacks, true)])
		}
	}
}
