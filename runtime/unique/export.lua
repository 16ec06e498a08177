-- Reads the union of counters, for a merge on another server.
-- KEYS: the counters, then a scratch key. Replies with the union's bytes.
local scratch = table.remove(KEYS)
redis.call('DEL', scratch)
redis.call('PFMERGE', scratch, unpack(KEYS))
return redis.call('GETDEL', scratch)
