package rediskit

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// EvictTags removes every cache entry that has one of the tags, in all services
// of the namespace. Write a tag as its template reads with the values filled in,
// such as "org:7". After an error the eviction is kept and replayed.
func (k *Kit) EvictTags(ctx context.Context, tags ...string) error {
	h := (*hub.Hub)(k)
	fences := fence.Of(h)
	targets := make([]fence.Target, len(tags))
	for i, tag := range tags {
		targets[i] = fences.TagTarget(tag)
	}
	const name = "EvictTags"
	meter := hub.Shared(h, name, func() hub.Meter { return h.Meter("cache", name, "evict") })
	return meter.Do(ctx, func(ctx context.Context) error { return fences.Evict(ctx, name, targets) })
}
