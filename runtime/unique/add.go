package unique

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/effect"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// maxValues keeps the values of one PFADD within what Lua's unpack takes.
const maxValues = 4000

var (
	//go:embed add.lua
	addSource string
	addScript = hub.NewScript(addSource).Repeatable()
)

// Add counts a value, or each of a wire.List, in the period that holds at.
// Adding a value twice changes nothing, so a lost reply is retried.
func (c *Counter) Add(ctx context.Context, key wire.Name, value wire.Arg, at time.Time) error {
	a, err := c.addition(key, value, at)
	if err == nil {
		err = c.link.Meter.Do(ctx, func(ctx context.Context) error { return c.add(ctx, a) })
	}
	return c.link.Wrap(err)
}

// AddAfter is Add as an after-effect: it runs when any transaction of ctx has
// succeeded, and with retries. A failure is reported by the Kit.
func (c *Counter) AddAfter(ctx context.Context, key wire.Name, value wire.Arg, at time.Time) {
	a, err := c.addition(key, value, at)
	c.link.Effects.Run(ctx, effect.Write{
		Subject: c.link.Name,
		Key:     a.key,
		Size:    a.size(),
		Err:     c.link.Wrap(err),
		Send:    func(ctx context.Context) error { return c.add(ctx, a) },
	})
}

// addition is values for one counter.
type addition struct {
	key      string
	values   []string
	lifetime time.Duration // zero for ever
}

func (a *addition) size() int {
	size := len(a.key)
	for _, value := range a.values {
		size += len(value)
	}
	return size
}

func (c *Counter) addition(name wire.Name, value wire.Arg, at time.Time) (a addition, err error) {
	if a.key, err = c.base(name); err != nil {
		return a, err
	}
	a.lifetime = c.keep
	if c.calendar.per != Always {
		if at.IsZero() {
			return a, errors.New("the time of the value is zero")
		}
		start := c.calendar.start(at)
		a.key = c.calendar.key(a.key, start)
		if c.keep > 0 {
			if a.lifetime = time.Until(c.calendar.end(start).Add(c.keep)); a.lifetime <= 0 {
				return a, nil // the period is no longer kept
			}
		}
	}
	a.values, err = value.AppendTo(nil)
	return a, err
}

func (c *Counter) add(ctx context.Context, a addition) error {
	for values := range slices.Chunk(a.values, maxValues) {
		failure, err := c.adds.Do(ctx, addition{a.key, values, a.lifetime})
		if err != nil || failure != nil {
			return errors.Join(err, failure)
		}
	}
	return nil
}

func addsOf(h *hub.Hub) *hub.Batcher[addition, error] {
	return hub.Shared(h, "", func() *hub.Batcher[addition, error] {
		return hub.NewBatcher(h, hub.Merge[addition, error]{
			Key:   func(a *addition) string { return a.key },
			Size:  (*addition).size,
			Build: buildAdds,
			Read:  readAdds,
		})
	})
}

func buildAdds(adds []addition) hub.Command {
	if a := adds[0]; len(adds) == 1 && a.lifetime == 0 {
		plain := direct.Plain(append([]string{"pfadd", a.key}, a.values...))
		plain.Repeatable = true
		return plain
	}
	words := make([]string, len(adds), 4*len(adds))
	for i, a := range adds {
		words[i] = a.key
		words = append(append(words, millis(a.lifetime), strconv.Itoa(len(a.values))), a.values...)
	}
	return direct.Call(addScript, len(adds), words)
}

func millis(d time.Duration) string {
	word, _ := wire.Millis(d).Word() // a number is one word
	return word
}

func readAdds(reply hub.Reply, _ []addition, failures []error) error {
	list, _ := reply.Value.([]any)
	if len(list) == 0 {
		return nil
	}
	failed, err := wire.AsMap(wire.AsInt[int], wire.AsString[string])(list)
	for i := range failures {
		if message, ok := failed[i+1]; ok {
			failures[i] = hub.ScriptError(message)
		}
	}
	return err
}
