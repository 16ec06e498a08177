package main

import (
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

func TestAnEntryTakesNoMoreMemoryThanThePeers(t *testing.T) {
	redistest.Require(t, "redis-server")
	server := must(startServer())
	defer server.stop()
	e := server.newEnv(1)
	defer e.close()
	src, users := cachedUsers(e)
	must(users.Small(ctx, 1000))
	must(goRedisCache(e, src.Small).get(ctx, 1000))

	admin := server.admins[0]
	size := func(pattern string) int64 {
		return must(admin.MemoryUsage(ctx, admin.Keys(ctx, pattern).Val()[0]).Result())
	}
	ours, peer := size("*Small:1000"), size("*go-redis*")
	if t.Logf("%d bytes against %d", ours, peer); ours > peer {
		t.Fail()
	}
}
