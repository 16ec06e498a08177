-- Drops the entries whose leases have ended, and returns the others if the caller lacks them.
--
-- KEYS[1]  the list
-- ARGV[1]  the version that the caller has
-- Reply    {version ("" if there is no list), milliseconds until a lease may end (or -1)},
--          then the entries unless the version is the caller's
prune()
local soonest = redis.call('ZRANGE', list, 1, 1, 'WITHSCORES')[2]
local reply = {version or '', string.format('%d', soonest and tonumber(soonest) - now or -1)}
if reply[1] ~= ARGV[1] then
  for i, entry in ipairs(redis.call('ZRANGEBYSCORE', list, 1, '+inf')) do
    reply[i + 2] = entry
  end
end
return reply
