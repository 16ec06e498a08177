// Package cache keeps the results of reads in Redis and in the process, and
// never serves one that a write has replaced.
//
// A [Method] caches one read. [Keys] says where its entries are and [Spec] what
// they hold; both are fixed by the program, while [Config] has the numbers.
//
//	user, err := users.Get(ctx, id, store.Get)
//
// [Method.GetAhead] also refreshes entries near their expiry, and [GetMany]
// reads many entries at once.
//
// [Write] goes round a call that changes the source. Its function lists the
// targets, once before the call and once after it:
//
//	cache.Write(ctx, writer, func(t *cache.Targets, result **User) {
//		listKeys.EvictMatching(t, 0, listArgs{org: org}) // List(org, _)
//		t.Tags("org:" + name)
//		if result != nil && *result != nil {
//			userKeys.Evict(t, (*result).ID) // or users.Store(t, id, *result) to write through
//		}
//	}, create)
//
// Calls in a transaction (see rediskit.Transaction and rediskit.InTransaction)
// are told by their context: reads bypass the cache, and writes only evict.
package cache
