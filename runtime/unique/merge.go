package unique

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

var (
	//go:embed merge.lua
	mergeSource string
	mergeScript = hub.NewScript(mergeSource).Repeatable()
	//go:embed export.lua
	exportSource string
	exportScript = hub.NewScript(exportSource).Repeatable()
)

// Merge adds all that [Counter.Count] would count for each of the keys to into,
// a counter without periods that stays for Keep, and answers its new count.
func (c *Counter) Merge(ctx context.Context, into wire.Name, from, to time.Time, keys ...wire.Name) wire.Reply {
	m, err := c.merger(into, from, to, keys)
	var count any
	if err == nil {
		count, err = c.merge(ctx, m)
	}
	return c.link.Reply(count, err)
}

// MergeAfter is Merge as an after-effect.
func (c *Counter) MergeAfter(ctx context.Context, into wire.Name, from, to time.Time, keys ...wire.Name) {
	m, err := c.merger(into, from, to, keys)
	c.link.Effects.Run(ctx, effect.Write{Subject: c.link.Name, Key: m.into, Size: m.size, Err: c.link.Wrap(err), Send: func(ctx context.Context) error {
		_, err := c.merge(ctx, m)
		return err
	}})
}

// merger is a merge whose keys are known. The keys of one source share a slot.
type merger struct {
	into    string
	sources [][]string
	size    int
}

func (c *Counter) merger(into wire.Name, from, to time.Time, names []wire.Name) (m merger, err error) {
	if len(names) == 0 {
		return m, errors.New("there is no key to merge")
	}
	for _, name := range names {
		keys, err := c.keys(name, from, to)
		if err != nil {
			return m, err
		}
		m.sources, m.size = append(m.sources, keys), m.size+len(keys)*len(keys[0])
	}
	m.into, err = c.link.Key(into)
	return m, err
}

func (c *Counter) merge(ctx context.Context, m merger) (any, error) {
	h := c.link.Hub
	keys, args := []string{m.into, c.scratch(m.into)}, []string{millis(c.keep)}
	var exports []hub.Command
	for _, source := range m.sources {
		if h.TagBeside(source[0]) == h.TagBeside(m.into) {
			keys = append(keys, source...)
		} else {
			exports = append(exports, exportScript.Command(append(slices.Clip(source), c.scratch(source[0]))))
		}
	}
	for _, export := range h.DoAll(ctx, exports) {
		union, err := wire.Value(wire.NewReply(c.link.Name, export.Value.Value, export.Err), wire.AsString[string])
		if err != nil {
			return nil, err
		}
		args = append(args, union)
	}
	return c.link.Do(ctx, direct.Call(mergeScript, len(keys), append(keys, args...)))
}
