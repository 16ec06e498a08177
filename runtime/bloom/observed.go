package bloom

import "github.com/rediskitgen/rediskit/runtime/internal/hub"

// meters are the operations of one filter.
type meters struct{ singles, batches, intents, adds, rebuilds hub.Meter }

func newMeters(h *hub.Hub, name string, cfg Config) meters {
	return meters{
		singles:  h.Meter("bloom", name, "check", hub.Setting("n", cfg.N), hub.Setting("fp", cfg.FP)),
		batches:  h.Meter("bloom", name, "checkmany"),
		intents:  h.Meter("bloom", name, "intent"),
		adds:     h.Meter("bloom", name, "add"),
		rebuilds: h.Meter("bloom", name, "rebuild"),
	}
}
