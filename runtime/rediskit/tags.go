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
	fences := fence.Of((*hub.Hub)(k))
	targets := make([]fence.Target, len(tags))
	for i, tag := range tags {
		targets[i] = fences.TagTarget(tag)
	}
	return fences.Evict(ctx, "EvictTags", targets)
}
