package durable_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func checker(t *testing.T, kit *rediskit.Kit, level durable.Level, keys durable.Keys) *durable.Checker {
	t.Helper()
	c, err := durable.New((*hub.Hub)(kit), level, keys)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expect(t *testing.T, err error, blames string) {
	t.Helper()
	if blames == "" && err == nil {
		return
	}
	if blames == "" || !errors.Is(err, durable.ErrNotDurable) || !strings.Contains(err.Error(), blames) {
		t.Errorf("got %v, want it to blame %q", err, blames)
	}
}

func TestSettings(t *testing.T) {
	t.Parallel()
	const limited = "--appendonly yes --maxmemory 100mb --maxmemory-policy "
	for _, tc := range []struct{ args, permanent, expiring string }{
		{"", "appendonly yes", "appendonly yes"},
		{"--appendonly yes --maxmemory-policy allkeys-lru", "", ""},
		{limited + "noeviction", "", ""},
		{limited + "volatile-lru", "", "volatile-lru"},
		{limited + "allkeys-lfu", "allkeys-lfu", "allkeys-lfu"},
	} {
		kit := redistest.Real(t, strings.Fields(tc.args)...).Kit()
		expect(t, checker(t, kit, durable.Disk, durable.Permanent).Check(t.Context(), "k"), tc.permanent)
		expect(t, checker(t, kit, durable.Disk, durable.Expiring).Check(t.Context(), "k"), tc.expiring)
		expect(t, checker(t, kit, durable.Memory, durable.Expiring).Check(t.Context(), "k"), "")
	}
}

func TestUserWithoutInfoIsToldSo(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t, "--appendonly", "yes")
	if err := server.Client().Do(t.Context(), "acl", "setuser", "default", "-info").Err(); err != nil {
		t.Fatal(err)
	}
	expect(t, checker(t, server.Kit(), durable.Disk, durable.Permanent).Check(t.Context(), "k"), "allow INFO")
}

func TestEmbeddedPassesOnlyInATestsOwnKit(t *testing.T) {
	t.Parallel()
	expect(t, checker(t, redistest.Embedded(t).Kit(), durable.Disk, durable.Permanent).Check(t.Context(), "k"), "durability=memory")
	expect(t, checker(t, embedded.Kit(t), durable.Disk, durable.Permanent).Check(t.Context(), "k"), "")
}

func TestSettingsAreCachedAndRefreshed(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t, "--appendonly", "yes")
	client := server.Client()
	trips := redistest.CountTrips(client)
	c := checker(t, redistest.Kit(t, client), durable.Disk, durable.Permanent)
	for range 1000 {
		expect(t, c.Check(t.Context(), "k"), "")
	}
	if trips.Load() > 20 {
		t.Errorf("1,000 checks made %d round trips", trips.Load())
	}
	if err := client.ConfigSet(t.Context(), "appendonly", "no").Err(); err != nil {
		t.Fatal(err)
	}
	redistest.Eventually(t, "the change is seen", func() bool { return errors.Is(c.Check(t.Context(), "k"), durable.ErrNotDurable) })
}

func TestEachClusterNodeIsCheckedByItself(t *testing.T) {
	t.Parallel()
	cluster := redistest.Cluster(t, "--appendonly", "yes")
	if err := redistest.Dial(t, cluster.Nodes[0].Addr).ConfigSet(t.Context(), "appendonly", "no").Err(); err != nil {
		t.Fatal(err)
	}
	c := checker(t, cluster.Kit(), durable.Disk, durable.Permanent)
	for i := range 200 {
		key, blames := strconv.Itoa(i), ""
		if hub.Slot(key) < 16384/3 {
			blames = "appendonly"
		}
		expect(t, c.Check(t.Context(), key), blames)
	}
}
