package session

import (
	_ "embed"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed swap.lua
	swapSource string
	//go:embed add.lua
	addSource string

	swapScript = hub.NewScript(swapSource)
	// A repeat finds the key taken, so create starts over; the first record lapses unknown to anyone.
	addScript = hub.NewScript(addSource).Repeatable()
)

// swap is one request to swap.lua.
type swap struct {
	from, to, stamp, record string
	life                    any
}

func newSwapper(h *hub.Hub) *hub.Batcher[swap, bool] {
	return hub.NewBatcher(h, hub.Merge[swap, bool]{
		Key:  func(s *swap) string { return s.from },
		Size: func(s *swap) int { return len(s.record) },
		Build: func(swaps []swap) hub.Command {
			c := swapScript.Begin(2*len(swaps), 3*len(swaps))
			for i := range swaps {
				c.Args = append(c.Args, &swaps[i].from, &swaps[i].to)
			}
			for i := range swaps {
				c.Args = append(c.Args, &swaps[i].stamp, &swaps[i].record, swaps[i].life)
			}
			return c
		},
		Read: readFlags[swap],
	})
}

// addition is one request to add.lua.
type addition struct {
	key, list, record, entry string
	life                     any
	deadline, past           int64
}

func newAdder(h *hub.Hub) *hub.Batcher[addition, bool] {
	return hub.NewBatcher(h, hub.Merge[addition, bool]{
		Key:  func(a *addition) string { return a.key },
		Size: func(a *addition) int { return len(a.record) },
		Build: func(additions []addition) hub.Command {
			c := addScript.Begin(2*len(additions), 5*len(additions))
			for i := range additions {
				c.Args = append(c.Args, &additions[i].key, &additions[i].list)
			}
			for i := range additions {
				a := &additions[i]
				c.Args = append(c.Args, &a.record, a.life, &a.entry, &a.deadline, &a.past)
			}
			return c
		},
		Read: readFlags[addition],
	})
}

func readFlags[Req any](reply hub.Reply, _ []Req, written []bool) error {
	flags, _ := reply.Value.([]any)
	if len(flags) != len(written) {
		return fmt.Errorf("%d writes got %d replies", len(written), len(flags))
	}
	for i, flag := range flags {
		written[i] = flag == int64(1)
	}
	return nil
}
