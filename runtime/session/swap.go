package session

import (
	_ "embed"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed swap.lua
	swapSource string
	swapScript = hub.NewScript(swapSource)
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
		Read: func(reply hub.Reply, _ []swap, written []bool) error {
			flags, _ := reply.Value.([]any)
			if len(flags) != len(written) {
				return fmt.Errorf("%d writes got %d replies", len(written), len(flags))
			}
			for i, flag := range flags {
				written[i] = flag == int64(1)
			}
			return nil
		},
	})
}
