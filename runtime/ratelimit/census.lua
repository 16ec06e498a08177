-- Notes that an instance has some limiters, and counts the instances that have each.
--
-- KEYS     a sorted set of instances for each limiter, scored by when they were last heard
-- ARGV[1]  the instance
-- ARGV[2]  the milliseconds for which an instance counts
-- Reply    the number of instances for each key
local heard, horizon = string.format('%d', now), string.format('%d', now - ARGV[2] * 1000)
local counts = {}
for i, key in ipairs(KEYS) do
  if type(redis.pcall('ZREMRANGEBYSCORE', key, '-inf', horizon)) ~= 'number' then redis.call('DEL', key) end
  redis.call('ZADD', key, heard, ARGV[1])
  redis.call('PEXPIRE', key, ARGV[2])
  counts[i] = redis.call('ZCARD', key)
end
return counts
