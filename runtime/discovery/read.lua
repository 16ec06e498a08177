-- Drops the entries whose leases have ended, and returns the others if the caller lacks them.
--
-- KEYS[1]  the list
-- ARGV[1]  the version that the caller has
-- Reply    {version ("" if there is no list), the time, when the first lease ends ("" if none does)},
--          then the entries unless the version is the caller's
prune()
local soonest = redis.call('ZRANGE', list, 1, 1, 'WITHSCORES')[2]
local reply = {version or '', string.format('%d', now), soonest or ''}
if reply[1] ~= ARGV[1] then
  for i, entry in ipairs(redis.call('ZRANGEBYSCORE', list, 1, '+inf')) do
    reply[i + 3] = entry
  end
end
return reply
