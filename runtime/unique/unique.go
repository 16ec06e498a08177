// Package unique counts distinct values, such as a page's visitors, with
// HyperLogLog: in 12 KB for each counter, and with a standard error of 0.81%.
package unique

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/internal/keytext"
	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

var (
	//go:embed count.lua
	countSource string
	countScript = hub.NewScript(countSource).Repeatable()
)

// Config says how values are counted. Whatever adds to a key and whatever counts
// it must agree on Per and Zone.
type Config struct {
	// Per keeps one counter for each period, so that ranges can be counted.
	Per Period
	// Zone names the time zone in which periods begin, such as "Europe/Berlin". The default is UTC.
	Zone string
	// Keep is how long a period's counter stays after the period ends, and any
	// other counter after its last write. Zero keeps it for ever.
	Keep time.Duration
	// Scope, if set, keeps the keys apart from those of every other scope. It is the Name of a generated config.
	Scope string
}

// Counter works on the counters that each call names by key. It is safe for concurrent use.
type Counter struct {
	link     *direct.Link
	calendar calendar
	keep     time.Duration
	adds     *hub.Batcher[addition, error]
}

// New returns a Counter. name stands for it in errors and reports.
func New(kit *rediskit.Kit, name string, cfg Config) (*Counter, error) {
	link, err := direct.New((*hub.Hub)(kit), "unique", name, cfg.Scope,
		hub.Setting("per", cfg.Per), hub.Setting("zone", cfg.Zone), hub.Setting("keep", cfg.Keep))
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]Period{Always, Hour, Day, Week, Month}, cfg.Per) {
		return nil, link.Wrap(fmt.Errorf("the period is %q; want hour, day, week, month or none", cfg.Per))
	}
	if cfg.Keep < 0 {
		return nil, link.Wrap(fmt.Errorf("the time to keep is %v; it cannot be negative", cfg.Keep))
	}
	zone, err := time.LoadLocation(cfg.Zone)
	if err != nil {
		return nil, link.Wrap(err)
	}
	return &Counter{link: link, calendar: calendar{cfg.Per, zone}, keep: cfg.Keep, adds: addsOf(link.Hub)}, nil
}

// Count answers how many distinct values were added in the periods from that of
// from to that of to, both included. A value of several periods counts once.
// Without periods the times are ignored.
func (c *Counter) Count(ctx context.Context, key wire.Name, from, to time.Time) wire.Reply {
	keys, err := c.keys(key, from, to)
	if len(keys) <= 1 {
		return c.link.Read(ctx, append([]string{"pfcount"}, keys...), err)
	}
	keys = append(keys, c.scratch(keys[0]))
	return c.link.Reply(c.link.Do(ctx, direct.Call(countScript, len(keys), keys)))
}

func (c *Counter) keys(name wire.Name, from, to time.Time) ([]string, error) {
	base, err := c.base(name)
	if err != nil || c.calendar.per == Always {
		return []string{base}, err
	}
	return c.calendar.keys(base, from, to)
}

// base returns a counter's key, or what the keys of its periods start with.
// Those get a hash tag, so that one command can reach them all.
func (c *Counter) base(name wire.Name) (string, error) {
	base, err := c.link.Key(name)
	if err != nil || c.calendar.per == Always || keytext.HashTag(base) != "" {
		return base, err
	}
	if name.IsRaw() {
		if c.link.Hub.Sharded() {
			err = fmt.Errorf("the raw key %q needs a hash tag, to keep its periods on one server", base)
		}
		return base, err
	}
	prefix := c.link.Prefix
	return prefix + "{" + cmp.Or(strings.TrimPrefix(base, prefix), "!") + "}", nil
}

// scratch returns a key beside key, which a script deletes before it ends.
func (c *Counter) scratch(key string) string {
	return c.link.Hub.Prefix() + "~unique:" + c.link.Hub.TagBeside(key) + "scratch"
}
