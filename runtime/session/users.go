package session

import (
	"context"
	_ "embed"
	"strings"
	"sync"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
)

const (
	// tombstoneLife outlasts any write that was under way during a DestroyUser.
	tombstoneLife = 5 * time.Minute
	// clockSlack keeps an entry in its list while an instance with a slow clock may still accept the session.
	clockSlack = time.Minute
	// confirmEvery bounds how long a session outlives its entry in a list that Redis lost.
	confirmEvery     = time.Minute
	maxConfirmations = 1 << 18
)

var (
	//go:embed listed.lua
	listedSource string
	//go:embed drain.lua
	drainSource string

	listedScript = hub.NewScript(listedSource).Repeatable()
	drainScript  = hub.NewScript(drainSource).Repeatable()
)

func ownerOf(user string) string { return string(key.String(make([]byte, 0, 64), user)) }

func (rs *records) listKey(owner string) string { return rs.prefix + "user:" + owner }

// listing returns the addition that puts r in its owner's list.
func (rs *records) listing(r *record) addition {
	list, past := rs.listKey(r.owner), rs.now(r.key)-clockSlack.Milliseconds()
	return addition{key: list, list: list, entry: r.entry(), life: rs.idle, deadline: r.deadline, past: past}
}

// delist only tidies up: an entry that stays behind lapses with its deadline.
func (rs *records) delist(ctx context.Context, r *record) {
	if r.owner != "" {
		list := rs.listKey(r.owner)
		_, _ = rs.hub.Do(ctx, hub.Command{Key: list, Args: []any{"zrem", list, r.entry()}, Repeatable: true})
	}
}

// listed reports whether DestroyUser could find the session. Redis may have
// evicted the list, and then its sessions must end too.
func (rs *records) listed(ctx context.Context, r *record) (bool, error) {
	if r.owner == "" || rs.confirmed.has(r.ticket) {
		return true, nil
	}
	reply, err := rs.hub.Do(ctx, listedScript.Command([]string{rs.listKey(r.owner)}, r.entry()))
	if err != nil {
		return false, failed("read", err)
	}
	if reply.Value != nil {
		rs.confirmed.add(strings.Clone(r.ticket)) // the ticket would pin the whole record
	}
	return reply.Value != nil, nil
}

// removeOwner goes on until the list is empty, which also catches a session
// that was rotated after the list was read.
func (rs *records) removeOwner(ctx context.Context, owner string) error {
	var destroyed []any
	for {
		drain := drainScript.Command([]string{rs.listKey(owner)}, destroyed...)
		drain.Flat = true
		reply, err := rs.hub.Do(ctx, drain)
		if err != nil {
			return failed("list the user's sessions", err)
		}
		if len(reply.Strings) == 0 {
			return nil
		}
		destroyed = destroyed[:0]
		burials := make([]hub.Command, len(reply.Strings))
		for i, entry := range reply.Strings {
			digest, _, _ := strings.Cut(entry, " ")
			at := rs.prefix + digest
			burials[i] = hub.Command{Key: at, Args: []any{"set", at, tombstone, "px", tombstoneLife.Milliseconds()}, Repeatable: true}
			destroyed = append(destroyed, entry)
		}
		if err := hub.FirstError(rs.hub.DoAll(ctx, burials)); err != nil {
			return failed("destroy the user's sessions", err)
		}
	}
}

// confirmations holds the tickets lately seen in their lists, which spares most reads a second round trip.
type confirmations struct {
	mu      sync.Mutex
	tickets map[string]struct{}
	until   time.Duration
}

func (c *confirmations) has(ticket string) bool {
	now := hub.Uptime()
	c.mu.Lock()
	defer c.mu.Unlock()
	_, found := c.tickets[ticket]
	return found && now < c.until
}

func (c *confirmations) add(ticket string) {
	now := hub.Uptime()
	c.mu.Lock()
	defer c.mu.Unlock()
	if now >= c.until || len(c.tickets) == maxConfirmations {
		c.tickets, c.until = map[string]struct{}{}, now+confirmEvery
	}
	c.tickets[ticket] = struct{}{}
}
