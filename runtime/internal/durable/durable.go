// Package durable checks that a Redis keeps what it is given: that it has an
// append-only file, and does not evict the data when memory is short.
package durable

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// refresh is how long a node's settings are trusted. One caller then reads them
// again, while the others go on for at most as long again.
const refresh = time.Second

var (
	//go:embed settings.lua
	settingsSource string
	settingsScript = hub.NewScript(settingsSource).Repeatable()

	// ErrNotDurable matches the errors of [Checker.Check] that blame a setting.
	ErrNotDurable = call.NewRefusal("rediskit: Redis may lose this data")
)

// Level is how safe the data must be. The primitives export it as Durability.
type Level uint8

const (
	// Disk is the default. It wants an append-only file and no eviction of the data.
	Disk Level = iota
	// Memory accepts any Redis, and that its restart or an eviction loses the data.
	Memory
)

// Keys says whether the data's keys have a lifetime, which the volatile-* policies go by.
type Keys bool

// The two kinds of key.
const (
	Permanent Keys = false
	Expiring  Keys = true
)

// Checker checks nodes for one kind of data.
type Checker struct {
	hub   *hub.Hub
	nodes *nodes
	level Level
	keys  Keys
}

// nodes is what one Kit knows of its servers.
type nodes struct {
	waived atomic.Bool
	known  sync.Map // *hub.Node to *settings
}

func nodesOf(h *hub.Hub) *nodes { return hub.Shared(h, "", func() *nodes { return new(nodes) }) }

// New returns a checker without asking Redis anything.
func New(h *hub.Hub, level Level, keys Keys) (*Checker, error) {
	if level > Memory {
		return nil, fmt.Errorf("the durability is %d; use Disk or Memory", level)
	}
	return &Checker{hub: h, nodes: nodesOf(h), level: level, keys: keys}, nil
}

// Waive makes every check on this hub pass. It is for a server that lives only as long as one test.
func Waive(h *hub.Hub) { nodesOf(h).waived.Store(true) }

// Check returns nil if the node that has key will keep it. Otherwise the error
// matches ErrNotDurable and names the setting, or is that of the round trip,
// which is made about once a second for each node.
func (c *Checker) Check(ctx context.Context, key string) error {
	if c.level == Memory || c.nodes.waived.Load() {
		return nil
	}
	node := c.hub.Node(key)
	if known, ok := c.nodes.known.Load(node); ok && known.(*settings).current(node) {
		return known.(*settings).judge(c.keys)
	}
	s := &settings{readAt: hub.Uptime(), outages: node.Outages()}
	command := settingsScript.Command([]string{key})
	command.Flat = true
	reply, err := c.hub.Do(ctx, command)
	if err != nil {
		return err
	}
	s.fields = reply.Strings
	if !node.StandsIn() {
		c.nodes.known.Store(node, s)
	}
	return s.judge(c.keys)
}

type settings struct {
	fields     []string // the reply of settings.lua
	readAt     time.Duration
	outages    uint64
	refreshing atomic.Bool
}

// current reports whether the caller may go by s, or must read the settings again.
func (s *settings) current(node *hub.Node) bool {
	age := hub.Uptime() - s.readAt
	return s.outages == node.Outages() && (age < refresh || age < 2*refresh && s.refreshing.Swap(true))
}

func (s *settings) judge(keys Keys) error {
	if len(s.fields) != 3 {
		return refuse("INFO, which shows its settings, was refused (%s); allow INFO", strings.Join(s.fields, " "))
	}
	appendOnly, limit, policy := s.fields[0], s.fields[1], s.fields[2]
	switch {
	case appendOnly != "1":
		return refuse("it has no append-only file; set appendonly yes")
	case limit == "0", policy == "noeviction", keys == Permanent && strings.HasPrefix(policy, "volatile-"):
		return nil
	}
	return refuse("its maxmemory-policy is %q, which can evict the data; set maxmemory-policy noeviction", policy)
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s, or accept the risk with durability=memory", ErrNotDurable, fmt.Sprintf(format, args...))
}

// Setting returns the level as part of a policy, where the default is left out.
func Setting(level Level) string {
	if level == Memory {
		return "durability=memory"
	}
	return ""
}
