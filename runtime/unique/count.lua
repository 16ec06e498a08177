-- Counts the union of several counters.
-- KEYS: the counters, then a scratch key. Replies with the count.
local scratch = table.remove(KEYS)
-- Only the embedded server has no version, and its PFCOUNT would sum the counters.
if redis.REDIS_VERSION then
  return redis.call('PFCOUNT', unpack(KEYS))
end
redis.call('PFMERGE', scratch, unpack(KEYS))
local count = redis.call('PFCOUNT', scratch)
redis.call('DEL', scratch)
return count
