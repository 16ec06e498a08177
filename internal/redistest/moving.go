package redistest

import (
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

// BeginMove marks a key's slot as moving to the next master, and moves none of its keys.
func (s *Server) BeginMove(key string) {
	s.t.Helper()
	ctx := s.t.Context()
	owner, err := s.Client().(*redis.ClusterClient).MasterForKey(ctx, key)
	if err != nil {
		s.t.Fatal(err)
	}
	addrs := s.Addrs()
	next := Dial(s.t, addrs[(slices.Index(addrs, owner.Options().Addr)+1)%len(addrs)])
	set := func(on *redis.Client, state string, other *redis.Client) error {
		return on.Do(ctx, "cluster", "setslot", on.ClusterKeySlot(ctx, key).Val(), state, other.Do(ctx, "cluster", "myid").Val()).Err()
	}
	if err := errors.Join(set(next, "importing", owner), set(owner, "migrating", next)); err != nil {
		s.t.Fatal(err)
	}
}
