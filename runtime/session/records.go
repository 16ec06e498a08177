package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
	"github.com/rediskitgen/rediskit/runtime/key"
)

var eventUnreadable = hub.Event{Kind: "session.unreadable", Level: slog.LevelWarn, Message: "a stored session could not be read"}

// records keeps the sessions of one name in Redis, whatever their type.
type records struct {
	hub       *hub.Hub
	name      string
	prefix    string
	max       time.Duration
	idle      any // milliseconds, boxed once
	swaps     *hub.Batcher[swap, bool]
	additions *hub.Batcher[addition, bool]
	confirmed confirmations
	meters    meters
}

func newRecords(h *hub.Hub, name string, cfg Config) *records {
	return &records{
		hub:       h,
		name:      name,
		meters:    newMeters(h, name, cfg),
		prefix:    h.Prefix() + "~session:" + string(key.String(nil, name)) + ":",
		max:       cfg.Max,
		idle:      strconv.FormatInt(cfg.Idle.Milliseconds(), 10),
		swaps:     hub.Shared(h, "", func() *hub.Batcher[swap, bool] { return newSwapper(h) }),
		additions: hub.Shared(h, "", func() *hub.Batcher[addition, bool] { return newAdder(h) }),
	}
}

func (rs *records) now(key string) int64 { return rs.hub.Node(key).Now().UnixMilli() }

func (rs *records) rename(r *record, id string) { r.id, r.key = id, keyOf(rs.prefix, id) }

func (rs *records) restart(r *record) { r.deadline = rs.now(r.key) + rs.max.Milliseconds() }

// insert stores a session under a new id.
func (rs *records) insert(ctx context.Context, owner, body string) (record, error) {
	for {
		r := record{revision: lease.Token(), owner: owner, body: body}
		rs.rename(&r, newID())
		rs.restart(&r)
		if owner != "" {
			r.ticket = r.revision
		}
		added, err := rs.add(ctx, &r)
		if err != nil {
			return record{}, failed("create", err)
		}
		if added {
			rs.confirmed.add(r.ticket)
			return r, nil
		}
	}
}

// add stores and lists a new session in one round trip, and reports false if its key was taken.
func (rs *records) add(ctx context.Context, r *record) (bool, error) {
	session := addition{key: r.key, list: r.key, record: r.encode(), life: rs.idle}
	if r.owner == "" {
		return rs.additions.Do(ctx, session)
	}
	listing := rs.listing(r)
	if rs.hub.Sharded() {
		results := rs.additions.DoAll(ctx, []addition{session, listing})
		return results[0].Value, hub.FirstError(results)
	}
	listing.key, listing.record = session.key, session.record
	return rs.additions.Do(ctx, listing)
}

// fetch reads a live session and renews its idle time.
func (rs *records) fetch(ctx context.Context, id string) (record, error) {
	if !wellFormed(id) {
		return record{}, ErrNotFound
	}
	for {
		var r record
		rs.rename(&r, id)
		if err := rs.read(ctx, &r, "getex", r.key, "px", rs.idle); err != nil {
			return record{}, err
		}
		live, err := rs.alive(ctx, &r)
		if live || err != nil {
			return r, err
		}
		// Only if it is unchanged: it may just have passed to another user's list.
		deleted, err := rs.swaps.Do(ctx, swap{from: r.key, to: r.key, stamp: r.stamp(), life: rs.idle})
		if err != nil {
			return record{}, failed("read", err)
		}
		if deleted {
			return record{}, ErrNotFound
		}
	}
}

// read decodes the reply to a command that returns r's record.
func (rs *records) read(ctx context.Context, r *record, command ...any) error {
	reply, err := rs.hub.Do(ctx, hub.Command{Key: r.key, Args: command, Repeatable: true})
	if err != nil {
		if redis.HasErrorPrefix(err, "WRONGTYPE") {
			return rs.unreadable(err)
		}
		return failed("reach the session", err)
	}
	stored, found := reply.Value.(string)
	if !found || stored == tombstone {
		return ErrNotFound
	}
	if err := r.decode(stored); err != nil {
		return rs.unreadable(err)
	}
	return nil
}

func (rs *records) alive(ctx context.Context, r *record) (bool, error) {
	if rs.now(r.key) >= r.deadline {
		return false, nil
	}
	return rs.listed(ctx, r)
}

// amend applies change to a session's record until no other write comes between reading and writing it.
func (rs *records) amend(ctx context.Context, id string, change func(*record) error) (record, error) {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 100*time.Millisecond) {
		old, err := rs.fetch(ctx, id)
		if err != nil {
			return record{}, err
		}
		next := old
		if err := change(&next); err != nil {
			return record{}, err
		}
		if next == old {
			return old, nil
		}
		switch written, err := rs.replace(ctx, &old, &next); {
		case err != nil:
			return record{}, err
		case written:
			return next, nil
		case !hub.Sleep(ctx, rand.N(pause)):
			return record{}, failed("write", ctx.Err())
		}
	}
}

// replace stores next in place of old, and reports false if old is no longer what Redis holds.
func (rs *records) replace(ctx context.Context, old, next *record) (bool, error) {
	next.revision = lease.Token()
	relist := next.key != old.key || next.owner != old.owner
	if relist {
		next.ticket = ""
	}
	if relist && next.owner != "" {
		// First, so that DestroyUser finds the session at every moment.
		next.ticket = next.revision
		if _, err := rs.additions.Do(ctx, rs.listing(next)); err != nil {
			return false, failed("write", err)
		}
		rs.confirmed.add(next.ticket)
	}
	written, err := rs.swaps.Do(ctx, swap{from: old.key, to: next.key, stamp: old.stamp(), record: next.encode(), life: rs.idle})
	switch {
	case err != nil:
		return false, failed("write", err)
	case relist && written:
		rs.delist(ctx, old)
	case relist:
		rs.delist(ctx, next)
	}
	return written, nil
}

func (rs *records) remove(ctx context.Context, id string) error {
	if !wellFormed(id) {
		return nil
	}
	var r record
	rs.rename(&r, id)
	err := rs.read(ctx, &r, "getdel", r.key)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	rs.delist(ctx, &r)
	return err
}

// unreadable makes a session that cannot be decoded count as missing, so that its visitor can sign in again.
func (rs *records) unreadable(cause error) error {
	rs.hub.Report(eventUnreadable, rs.name, cause)
	return fmt.Errorf("%w: the stored %s is unreadable: %w", ErrNotFound, rs.name, cause)
}

func failed(action string, err error) error { return fmt.Errorf("session: cannot %s: %w", action, err) }
