-- Counts a caller's recent failures, after adding one if a token is given. Times are milliseconds.
--
-- KEYS[1]  a sorted set of the failed calls' tokens, by time
-- ARGV[1]  the token of a call that failed, or ""
-- ARGV[2]  the limit
-- ARGV[3]  the period
-- Reply    {failures in the period, how long until they are fewer than the limit}
local key, limit, period = KEYS[1], tonumber(ARGV[2]), tonumber(ARGV[3])
if ARGV[1] == '' and redis.call('EXISTS', key) == 0 then return {0, 0} end
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

redis.call('ZREMRANGEBYSCORE', key, '-inf', string.format('%d', now - period))
if ARGV[1] ~= '' then
  redis.call('ZADD', key, 'NX', string.format('%d', now), ARGV[1])
  redis.call('PEXPIRE', key, ARGV[3])
end
local count = redis.call('ZCARD', key)
if count < limit then return {count, 0} end
local decisive = redis.call('ZRANGE', key, count - limit, count - limit, 'WITHSCORES')
return {count, tonumber(decisive[2]) + period - now}
