-- Ends a rebuild: swaps the new bitmap in, or drops it.
-- ARGV:  the builder's token; "swap" or "drop"; the age at which an intent has lapsed, in milliseconds
-- Reply: 1 if it swapped, else 0
local s = redis.call('HMGET', state, 'builder', 'nextbits', 'nextprobes', 'nextrun', 'began')
if s[1] ~= ARGV[1] then return 0 end
local swap = ARGV[2] == 'swap' and redis.call('EXISTS', arrivals, upload, intents) == 3
if swap then
  redis.call('BITOP', 'OR', bitmap, arrivals, upload)
  redis.call('HSET', state, 'bits', s[2], 'probes', s[3], 'run', s[4])
  -- The rebuild saw whatever was written under an intent that had lapsed before it began.
  redis.call('ZREMRANGEBYSCORE', intents, '-inf', whole(s[5] - ARGV[3] * 1000))
end
redis.call('DEL', arrivals, upload)
redis.call('HDEL', state, 'builder', 'nextbits', 'nextprobes', 'nextrun', 'began')
return swap and 1 or 0
