-- Adds counters to another.
-- KEYS: the target, a scratch key, then counters. ARGV: the target's lifetime in
-- milliseconds or 0, then the bytes of counters from other servers. Replies with the target's count.
local target, scratch = KEYS[1], KEYS[2]
for from = 3, #KEYS, 4000 do
  redis.call('PFMERGE', target, unpack(KEYS, from, math.min(from + 3999, #KEYS)))
end
for i = 2, #ARGV do
  redis.call('SET', scratch, ARGV[i], 'PX', 1000) -- it expires should the next line fail
  redis.call('PFMERGE', target, scratch)
  redis.call('DEL', scratch)
end
if ARGV[1] ~= '0' then
  redis.call('PEXPIRE', target, ARGV[1])
end
return redis.call('PFCOUNT', target)
