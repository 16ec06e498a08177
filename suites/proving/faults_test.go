//go:build unix

package proving

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// faultTimeout is the Kits' timeout under faults that make calls wait.
const faultTimeout = 500 * time.Millisecond

// rig is the servers that a fault is done to.
type rig struct {
	t       *testing.T
	options redis.UniversalOptions // of the fleet's clients
	damage  damage
	server  *redistest.Server
	admin   redis.UniversalClient
	proxy   *redistest.Proxy
	group   *redistest.Group
	replica *redistest.Process // of a Cluster's last master
}

func standalone(t *testing.T) *rig {
	server := redistest.Real(t, durable...)
	r := &rig{t: t, damage: damage(t.TempDir()), server: server, admin: server.Client(), proxy: server.Proxy()}
	r.options.Addrs = []string{r.proxy.Addr}
	return r
}

func cluster(t *testing.T) *rig {
	server := redistest.Cluster(t, durable...)
	return &rig{t: t, damage: damage(t.TempDir()), server: server, options: redis.UniversalOptions{Addrs: server.Addrs()}}
}

func replicatedCluster(t *testing.T) *rig {
	r := cluster(t)
	r.replica = r.server.AddReplica(2, durable...)
	return r
}

func sentinel(t *testing.T) *rig {
	group := redistest.OnPath.Sentinel(t, durable...)
	return &rig{t: t, damage: damage(t.TempDir()), group: group, server: group.Master, admin: group.Master.Client(), options: through(group)}
}

func (r *rig) do(args ...any) {
	if err := r.admin.Do(context.Background(), args...).Err(); err != nil {
		r.t.Errorf("%.60v: %v", args, err)
	}
}

func (r *rig) figure(section, name string) int {
	return must(strconv.Atoi(r.admin.(*redis.Client).InfoMap(context.Background()).Item(section, name)))
}

// repeat calls step until stop is.
func repeat(every time.Duration, step func(n int)) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 0; ; n++ {
			step(n)
			select {
			case <-stopping:
				return
			case <-time.After(every):
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

type fault struct {
	name  string
	rig   func(*testing.T) *rig // nil for standalone
	begin func(*rig) (heal func())
	// noticed is an event that both instances must report while it stands.
	noticed string
	// blackout means that once they have, neither can write to Redis.
	blackout bool
	// harmless means that no call may find Redis unavailable.
	harmless bool
	// meanwhile is a further check while it stands.
	meanwhile func(*rig, *fleet)
	// lease is for the registrations, if the fault is to outlast one.
	lease time.Duration
}

var faults = []fault{
	{name: "refused", begin: refuse, noticed: "redis.down", blackout: true},
	{name: "frozen", begin: freeze, noticed: "redis.down", blackout: true},
	{name: "slow", begin: slow, noticed: "redis.failure"},
	{name: "replies dropped", begin: dropReplies, noticed: "redis.failure"},
	{name: "subscription silently dead", begin: muteSubscriptions, noticed: "subscription.lost", harmless: true},
	{name: "restart with an empty store", begin: restartEmpty, noticed: "redis.down", blackout: true},
	{name: "SCRIPT FLUSH", begin: flushScripts, harmless: true},
	{name: "out of memory", begin: exhaustMemory, lease: 5 * time.Second},
	{name: "key eviction", begin: evictKeys},
	{name: "read-only replica", begin: demote, noticed: "redis.readonly", blackout: true, lease: 5 * time.Second},
	{name: "Sentinel failover", rig: sentinel, begin: failOver},
	{name: "slots moving", rig: cluster, begin: moveSlots},
	{name: "one Cluster node down", rig: replicatedCluster, begin: killNode, noticed: "redis.down", meanwhile: otherNodesServe},
	{name: "Cluster failover", rig: replicatedCluster, begin: promote, meanwhile: allNodesServe},
}

func refuse(r *rig) func() {
	r.proxy.Refuse(true)
	return func() { r.proxy.Refuse(false) }
}

func freeze(r *rig) func() {
	r.server.Freeze()
	return r.server.Thaw
}

// slow delays every reply, and some beyond the timeout.
func slow(r *rig) func() {
	var replies atomic.Int64
	r.proxy.DelayReplies(func() time.Duration {
		if replies.Add(1)%23 == 0 {
			return faultTimeout * 3 / 2
		}
		return 20 * time.Millisecond
	})
	return func() { r.proxy.DelayReplies(nil) }
}

// dropReplies spares the health probe, so that calls keep being sent.
func dropReplies(r *rig) func() {
	var requests atomic.Int64
	r.proxy.LoseReplies(func(request []byte) bool {
		return !bytes.Contains(request, []byte("~probe")) && requests.Add(1)%7 == 0
	})
	return func() { r.proxy.LoseReplies(nil) }
}

func muteSubscriptions(r *rig) func() {
	r.proxy.MuteSubscriptions(true)
	return func() { r.proxy.MuteSubscriptions(false) }
}

func restartEmpty(r *rig) func() {
	end := r.damage.begin(lost)
	r.server.Kill()
	return func() {
		must(0, r.server.Wipe())
		end()
		must(0, r.server.Start())
	}
}

func flushScripts(r *rig) func() {
	return repeat(20*time.Millisecond, func(int) { r.do("script", "flush") })
}

func exhaustMemory(r *rig) func() {
	r.do("config", "set", "maxmemory", 1)
	return func() { r.do("config", "set", "maxmemory", 0) }
}

// evictKeys has another tenant overfill a server that evicts at random.
func evictKeys(r *rig) func() {
	end, evicted := r.damage.begin(lost), r.figure("Stats", "evicted_keys")
	r.do("config", "set", "maxmemory-policy", "allkeys-random", "maxmemory", r.figure("Memory", "used_memory")+2<<20)
	filler, fillers := strings.Repeat("x", 256<<10), []any{"del"}
	fill := func(int) {
		fillers = append(fillers, fmt.Sprint("filler", len(fillers)))
		r.admin.Set(context.Background(), fmt.Sprint(fillers[len(fillers)-1]), filler, 0) // a full server may refuse
	}
	for r.figure("Stats", "evicted_keys") == evicted {
		fill(0)
	}
	stop := repeat(200*time.Millisecond, fill)
	return func() {
		stop()
		r.do("config", "set", "maxmemory", 0, "maxmemory-policy", "noeviction")
		r.do(fillers...)
		end()
	}
}

// demote makes the server a replica of a master that turns it away, so it keeps its data.
func demote(r *rig) func() {
	master := r.server.Proxy()
	master.Refuse(true)
	host, port, _ := net.SplitHostPort(master.Addr)
	r.do("replicaof", host, port)
	return func() { r.do("replicaof", "no", "one") }
}

func failOver(r *rig) func() {
	defer r.damage.begin(rolledBack)()
	r.group.FailOver()
	r.server, r.admin = r.group.Master, r.group.Master.Client()
	return r.group.Rejoin
}

// promote kills a Cluster's last master for its replica, and brings it back as that one's.
func promote(r *rig) func() {
	r.server.AwaitReplica(r.replica)
	defer r.damage.begin(rolledBack)()
	end := r.damage.begin(unlinked)
	r.server.Nodes[2].Kill()
	r.replica = r.server.Promote(2, r.replica)
	return func() {
		must(0, r.replica.Start())
		r.server.AwaitReplica(r.replica)
		end()
	}
}

// allNodesServe checks that keys all over the Cluster can be reached.
func allNodesServe(r *rig, f *fleet) {
	for id := range int64(8) {
		redistest.Eventually(r.t, fmt.Sprintf("key %d is served", id), func() bool {
			_, _, err := f.b.store.Tally(r.t.Context(), "commands", id)
			return err == nil
		})
	}
}

// moveSlots ends by moving them back. Otherwise a soak would cut the slots into
// ever more ranges, and go-redis's copies of that list would look like a leak.
func moveSlots(r *rig) func() {
	var moved atomic.Int64
	var undos []func() error
	stop := repeat(0, func(n int) {
		keys, undo, err := r.server.MoveSlot(context.Background(), n)
		moved.Add(int64(keys))
		if undos = append(undos, undo); err != nil {
			r.t.Error("moving a slot:", err)
		}
	})
	return func() {
		stopOnce := sync.OnceFunc(stop)
		defer stopOnce()
		redistest.Eventually(r.t, "a key has moved", func() bool { return moved.Load() > 0 })
		stopOnce()
		for _, undo := range slices.Backward(undos) {
			if err := undo(); err != nil {
				r.t.Error("moving a slot back:", err)
			}
		}
	}
}

func killNode(r *rig) func() {
	end := r.damage.begin(unlinked)
	r.server.Nodes[1].Kill()
	return func() {
		must(0, r.server.Nodes[1].Start())
		r.server.AwaitReplica(r.replica)
		end()
	}
}

// otherNodesServe checks that exactly the keys in the second third of the slots fail.
func otherNodesServe(r *rig, f *fleet) {
	ctx, admin := r.t.Context(), redistest.Dial(r.t, r.server.Nodes[0].Addr)
	for id := range int64(8) {
		slot := must(admin.ClusterKeySlot(ctx, fmt.Sprintf("%s:commands:%d", f.namespace, id)).Result())
		down := slot >= 16384/3 && slot < 2*16384/3
		redistest.Eventually(r.t, fmt.Sprintf("slot %d is down: %t", slot, down), func() bool {
			_, _, err := f.b.store.Tally(ctx, "commands", id)
			return (err != nil) == down
		})
	}
}

// TestFaults is the table of primitive × fault. Each fault stands until every workload
// has got through a round, so a call that waits for Redis to come back fails its cell.
func TestFaults(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			takeTurn(t)
			fault.test(t)
		})
	}
}

func (fault fault) test(t *testing.T) {
	if fault.rig == nil {
		fault.rig = standalone
	}
	rig := fault.rig(t)
	s := setup{dial: dialer(rig.options), namespace: "shop", timeout: faultTimeout, lease: fault.lease, damage: rig.damage}
	if fault.harmless {
		s.timeout, s.reliable = 3*time.Second, true
	}
	f := newFleet(t, s)
	r := f.run(t, f.workloads())
	r.awaitHealthy(auditLag + 2)
	f.awaitPeers(t)

	heal := fault.begin(rig)
	f.faulty.Store(true)
	if fault.noticed != "" {
		redistest.Eventually(t, "both instances report "+fault.noticed, func() bool {
			return f.a.events(fault.noticed, "") > 0 && f.b.events(fault.noticed, "") > 0
		})
	}
	f.blackout.Store(fault.blackout)
	time.Sleep(2*time.Second + fault.lease)
	r.awaitRounds()
	if fault.meanwhile != nil {
		fault.meanwhile(rig, f)
	}
	f.blackout.Store(false)
	f.faulty.Store(false)
	heal()

	r.awaitHealthy(2)
	r.finish(t)
}
