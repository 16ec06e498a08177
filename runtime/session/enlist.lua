-- Adds a session to its user's list, and drops the sessions that are past their deadline.
--
-- KEYS[1]  the user's list, a sorted set scored by deadline
-- ARGV     the entry, its deadline, the deadline up to which entries are dropped,
--          how many milliseconds the list must last
-- Reply    1
redis.call('ZADD', KEYS[1], ARGV[2], ARGV[1])
local left = redis.call('PTTL', KEYS[1])
if left < tonumber(ARGV[4]) then
  redis.call('PEXPIRE', KEYS[1], ARGV[4])
end
if left >= 0 then
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[3])
end
return 1
